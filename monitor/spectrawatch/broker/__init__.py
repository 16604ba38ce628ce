"""MQTT: the daemon's lasting link, and short visits for the other commands."""

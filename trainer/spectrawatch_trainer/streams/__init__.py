"""Files as a stream of readings."""

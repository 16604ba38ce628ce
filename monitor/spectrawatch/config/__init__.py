"""The configuration file. Each layer below owns its section, in its settings.py."""

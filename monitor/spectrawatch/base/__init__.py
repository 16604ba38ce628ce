"""Arrays, the clock, the log and strict YAML."""

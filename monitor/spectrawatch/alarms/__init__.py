"""When a line needs a person: the rules and the states of its alarms, with no I/O."""

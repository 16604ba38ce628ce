"""Several methods on the same splits of one data set."""

DEFAULT_REPEATS = 10
MOST_REPEATS = 1000

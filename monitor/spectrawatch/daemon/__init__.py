"""The running monitor. A reading travels one way: receive, decode, validate, score, judge, publish."""

"""Batch processes: the age of a lot, and the end point of a blend. No I/O."""

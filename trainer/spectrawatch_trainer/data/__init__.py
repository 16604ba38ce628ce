"""Data sets, and their classes, folds and splits."""

"""HTTP: the live page, metrics and health."""

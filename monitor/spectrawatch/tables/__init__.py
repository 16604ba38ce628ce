"""Writing CSV tables."""

"""Payloads to readings."""

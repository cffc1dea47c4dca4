"""Certifying a gate, storing it, and applying it to new rows."""

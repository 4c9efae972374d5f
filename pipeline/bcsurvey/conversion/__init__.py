"""Moved to `fixing`."""

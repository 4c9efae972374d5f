"""Finds the conflicts in the stored tables. `conflicts.py` takes each kind in turn."""

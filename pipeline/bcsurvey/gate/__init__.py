"""Runs compared: `diff`, `trend` and `check`."""

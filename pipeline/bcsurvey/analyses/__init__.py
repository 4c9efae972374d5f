"""Arrays in, tables out. Each folder is one analysis, listed in `registry.py`."""

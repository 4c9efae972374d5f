"""Puts new modules into the files that held the old ones. `splicing.py` is the way in."""

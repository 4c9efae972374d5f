"""Depth and visit counts of the sub-element walk."""

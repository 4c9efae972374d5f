"""Queries over a stored run, and their renderers."""

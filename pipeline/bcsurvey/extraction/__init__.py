"""Selects modules of a stored run, and fetches their bytes from the inputs again."""

"""Paths, URLs, archives, objects, Parquet and text, turned into module bytes."""

"""Sizes and alignments of IR types, by the target and the data layout."""

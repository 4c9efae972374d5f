"""Step 3: where that import and export start, and in which order."""

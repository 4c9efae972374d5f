"""Step 2: where the import and the export of debug info start, and in which order."""

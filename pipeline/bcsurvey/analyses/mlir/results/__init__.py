"""Step 5: the counts, the causes and their remedies."""

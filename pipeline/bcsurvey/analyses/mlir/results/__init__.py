"""Step 6: the findings and the remedies."""

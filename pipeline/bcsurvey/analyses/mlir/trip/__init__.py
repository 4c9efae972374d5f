"""Step 2: debug info into attributes, and back."""

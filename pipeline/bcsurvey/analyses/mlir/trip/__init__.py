"""Step 3: debug info into attributes, and back."""

"""Step 5: all of that for one module after another, with counts and causes."""

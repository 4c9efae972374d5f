"""Names, paths and numbers as people read them."""

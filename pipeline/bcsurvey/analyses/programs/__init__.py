"""Which modules meet in a link."""

"""What is said of the conflicts, and how they are cured."""

"""What was read: modules, and their metadata and type graphs."""

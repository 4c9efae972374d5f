"""Whether the modules of each link agree."""

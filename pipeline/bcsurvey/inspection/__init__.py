"""The parts of the API that look at a single module."""

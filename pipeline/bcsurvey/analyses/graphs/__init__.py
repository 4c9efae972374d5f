"""The nodes and edges of each module, as tables."""

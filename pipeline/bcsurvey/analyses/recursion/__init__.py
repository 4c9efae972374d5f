"""The cycles of the metadata and type graphs, and what causes them."""

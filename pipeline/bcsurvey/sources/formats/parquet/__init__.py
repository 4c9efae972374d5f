"""Parquet shards in the layout of the ComPile data set: one module a row."""

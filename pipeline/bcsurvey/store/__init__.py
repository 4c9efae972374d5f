"""A run on disk: its manifest, and its tables as Parquet parts."""

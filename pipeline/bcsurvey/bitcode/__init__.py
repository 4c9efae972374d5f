"""Module bytes to flat arrays. `reader.py` is the way in, and `batch.py` is what comes out."""

"""From records to the batch, starting at `module`. The rest of the project uses `reader.py`."""

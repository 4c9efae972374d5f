"""Writes modules back with edits: the reader's mirror image.

edits.py       what is to change, in the terms of a batch
writer.py      a module's bytes and its edits to new bytes, through the kernels beside it
containers/    new modules into the files that held the old ones
"""

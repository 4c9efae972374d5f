"""The TBAA of a batch, in one shape for all three formats.

`build.py` fills the rows of `model.py`, and `alias.py` answers questions about them:

    read      attachments, type_nodes, verifier, hierarchy
    size      sizes/
"""

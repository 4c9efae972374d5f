"""The TBAA of a batch, in one shape for all three formats.

`build.py` runs these kernels to fill the rows of `model.py`:

    read      attachments, type_nodes, verifier, hierarchy
    size      sizes/
    count     figures, alias, plans
"""

"""Type-based alias analysis metadata: its use, validity, link conflicts and migration.

For each batch, `build.py` runs these kernels to fill `model.py`'s rows, which `scan.py` stores:

    read      attachments, type_nodes, verifier, hierarchy
    size      sizes, from targets, ir_layout, and the records that matching finds by names
    count     figures, alias, plans

For the whole corpus, `corpus.py` joins the stored types, and `rivals.py` judges those that differ.
"""

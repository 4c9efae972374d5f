"""TBAA that disagrees between the modules of one link.

`scan.py` stores each batch's types and their `uses`. Over the whole run, `corpus.py` has `search`
find the conflicts, and stores its `results`.
"""

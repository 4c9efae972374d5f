"""Converts TBAA to another format, and ends its conflicts.

evidence.py     what the modules of a batch know of each type
trees.py        decides each type once, from all that evidence
library.py      the decided types as metadata
retagging.py    copies those that a module needs into it, and replaces its tags
conversion.py   the same for a batch, and which modules are refused
separating.py   new roots and looser tags, for conflicts
"""

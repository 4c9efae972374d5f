"""TBAA that disagrees between the modules of one link.

each batch    scan, accesses, addresses
the search    conflicts: builds, sides, then namesakes (comparison, proof), pointers and roots
the results   corpus: messages, plan, cures and punning; separation, for `fix`
"""

"""TBAA that disagrees between the modules of one link."""

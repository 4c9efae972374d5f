"""The kernels that say how each module of a batch describes what it shares."""

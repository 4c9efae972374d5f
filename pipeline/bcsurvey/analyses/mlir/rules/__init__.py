"""Step 1: what each release of MLIR does, as data, and as tables for kernels."""

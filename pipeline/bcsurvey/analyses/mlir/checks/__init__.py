"""Step 4: what else in a module stops MLIR, or is changed by it."""

"""A forecast of the trip through MLIR's LLVM dialect."""

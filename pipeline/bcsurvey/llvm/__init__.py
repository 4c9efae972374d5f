"""LLVM itself, through llvmlite, in a child process: it aborts on some input."""

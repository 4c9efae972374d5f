"""Modules that LLVM refuses, or whose debug info it strips."""

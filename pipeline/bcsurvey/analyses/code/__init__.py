"""Functions, opcodes and repeated code."""

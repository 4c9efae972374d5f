"""Whether LLVM would refuse a module as it loads it, or strip its debug info."""

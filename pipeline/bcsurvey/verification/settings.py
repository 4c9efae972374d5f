"""The defaults of `verify`, which its command shows without importing anything heavy."""

TARGETS = ("mlir", "spirv")
"""The modules of this package that give checks."""

SAMPLE = 20
SECONDS = 60.0
MEMORY_MB = 4096

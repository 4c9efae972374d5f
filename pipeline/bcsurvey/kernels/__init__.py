"""The language that kernels are written in: numba, over structs and growable vectors.

`docs/kernels.md` has the rules. Importing this package does not import numba, which is needed
only when a kernel is missing from the cache.
"""

from bcsurvey.kernels.entries import entry
from bcsurvey.kernels.functions import cold, inlined, kernel
from bcsurvey.kernels.memory import I8, I16, I32, I64, NONE, U8, U16, U32, Row, Struct, Vector

__all__ = [
    "I8",
    "I16",
    "I32",
    "I64",
    "NONE",
    "U8",
    "U16",
    "U32",
    "Row",
    "Struct",
    "Vector",
    "cold",
    "entry",
    "inlined",
    "kernel",
]

"""Hashes each string once at most, however many things share it."""

from bcsurvey.bitcode.access import string_hash
from bcsurvey.bitcode.batch import Batch
from bcsurvey.kernels import I64, NONE, Vector, kernel


@kernel
def text_hash(known: Vector[I64], batch: Batch, string: int) -> int:
    """`known` starts with a zero for each of the batch's strings."""
    if string == NONE:
        return 0
    if known[string] == 0:
        known[string] = string_hash(batch, string)
    return known[string]

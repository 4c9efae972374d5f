"""Weighs the evidence for one size."""

from bcsurvey.kernels import kernel
from bcsurvey.models.tbaa.model import Basis, Size


@kernel
def offer(size: Size, value: int, basis: int, source: int) -> None:
    """Keeps the better evidence, and of two that are as good and disagree, the larger."""
    if value < 0 or basis < size.basis or (basis == size.basis and source < size.source):
        return
    if basis == size.basis and source == size.source:
        size.is_disputed |= value != size.bytes
        size.bytes = max(size.bytes, value)
    else:
        size.bytes, size.basis, size.source, size.is_disputed = value, basis, source, False


@kernel
def settle(size: Size) -> None:
    """Ends a round of offers: a size that they dispute is no more than a guess."""
    if size.is_disputed:
        size.basis, size.is_disputed = Basis.GUESSED, False

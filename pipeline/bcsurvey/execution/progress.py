"""How far a scan has got."""

from collections.abc import Callable
from typing import NamedTuple


class Progress(NamedTuple):
    modules: int  # In the run so far, reused ones included.
    bitcode_bytes: int  # In the batches that this scan has committed.
    fraction: float  # Of this scan's work, by the size of the inputs.


Listener = Callable[[Progress], object]

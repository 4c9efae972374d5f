"""The short ways to read inputs in one process."""

from collections.abc import Iterable, Iterator

from bcsurvey.sources.inputs import Input, expand
from bcsurvey.sources.items import Item
from bcsurvey.sources.limits import Limits
from bcsurvey.sources.listing import walk
from bcsurvey.sources.reading import read


def read_inputs(
    inputs: Input | Iterable[Input], limits: Limits, exclude: Iterable[Input] = ()
) -> Iterator[Item]:
    """All items of the inputs, in a fixed order. A missing input is an error at the call."""
    units = walk(expand(inputs, exclude))
    return (item for unit in units for item in read(unit, limits))

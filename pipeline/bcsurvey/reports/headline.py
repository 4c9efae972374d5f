"""What a section says first, for people and for machines."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from bcsurvey.reports.document import Fact


class Headline(NamedTuple):
    facts: Sequence[Fact]
    figures: Mapping[str, float | None]


def tally(counts: Iterable[tuple[str | None, int]]) -> str:
    """Such as `3 clean, 1 lossy`."""
    return ", ".join(f"{count:,} {name or 'unknown'}" for name, count in counts if count)

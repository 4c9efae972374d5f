"""What a section says first, for people and for machines."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from bcsurvey.reports.document import Fact


class Headline(NamedTuple):
    facts: Sequence[Fact]
    figures: Mapping[str, float | None]


def tally(counts: Iterable[tuple[str | None, int]], most: int | None = None) -> str:
    """Such as `3 clean, 1 lossy`; past the first `most`, the rest together."""
    counts = list(counts)
    parts = [f"{count:,} {name or 'unknown'}" for name, count in counts[:most]]
    if rest := sum(count for _, count in counts[len(parts) :]):
        parts.append(f"{rest:,} other")
    return ", ".join(parts)

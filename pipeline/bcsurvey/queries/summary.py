"""What an analysis says of a whole run: the `SUMMARY` of its `summary.py`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import polars as pl

from bcsurvey.queries.columns import ONE
from bcsurvey.queries.folds import Fold
from bcsurvey.queries.view import View

Tone = Literal["plain", "good", "warning", "error"]
Topic = Literal["fault", "content", "migration"]
Direction = Literal["higher", "lower"]

EXACT = pl.lit("exact")
COUNT = pl.lit("count")
BYTES = pl.lit("bytes")


class Fact(NamedTuple):
    label: str
    value: str  # A few words, which the page sets large.
    detail: str = ""
    tone: Tone = "plain"
    section: str = ""  # Where a report has more on it.


class Headline(NamedTuple):
    """What an analysis says first, for people and for machines."""

    facts: Sequence[Fact]
    figures: Mapping[str, int | None]
    is_wanted: bool = False  # Of a migration: the modules suggest it, whether or not it was asked.


@dataclass(frozen=True)
class Metric:
    """A figure that runs are compared by; or one for each value of the columns `by`."""

    table: str
    name: pl.Expr  # This, `unit` and `is_peak` may use only the columns `by`.
    value: pl.Expr = ONE
    by: tuple[str, ...] = ()
    unit: pl.Expr = COUNT
    basis: pl.Expr = EXACT
    is_peak: pl.Expr = pl.lit(False)  # noqa: RUF009
    better: Direction | None = None  # None where a change is neither good nor bad.


class Share(NamedTuple):
    """A metric that is one metric's total over another's."""

    name: str
    part: str
    whole: str
    better: Direction | None = None


class Trait(NamedTuple):
    """Something good that a module has or lacks, whose change `diff` and `check` put in words.

    Each phrase follows a module's name or a count of modules. `{s}` and `{its}` agree with that.
    """

    table: str
    holds: pl.Expr  # Null where it is not known, or does not apply.
    lost: str
    gained: str


class Growth(NamedTuple):
    """A column whose sums `diff` compares by a key, to show what grew."""

    name: str
    title: str
    table: str
    key: str
    column: str


class Verdicts(NamedTuple):
    """Where a migration's table says how each module fares."""

    table: str
    target: pl.Expr  # Such as `mlir-22`.
    title: pl.Expr  # Such as `MLIR 22`.
    column: str
    order: Sequence[str]  # From the best to the worst.
    passing: Sequence[str]
    passes: str  # A phrase as in `Trait`, such as `import{s} into`. The title follows it.


@dataclass(frozen=True)
class Summary:
    topic: Topic  # What is wrong today, what is in the corpus, or what blocks a migration.
    headline: Callable[[View], Headline] | None = None
    rollups: Sequence[Fold] = ()  # Stored under `corpus/`, so that reports need not fold again.
    derived: Mapping[str, Callable[[View], pl.LazyFrame]] = field(default_factory=dict)  # Likewise.
    metrics: Sequence[Metric] = ()
    shares: Sequence[Share] = ()
    trend: Sequence[str] = ()  # Patterns of the metrics that `trend` follows by default.
    growth: Sequence[Growth] = ()
    traits: Sequence[Trait] = ()
    verdicts: Verdicts | None = None
    warnings_fail: bool = False  # Its warnings are faults too, so a new one fails `check`.


def sums_of(table: str, *columns: str, better: Direction | None = None) -> Iterator[Metric]:
    """The metrics `table.column`."""
    return (Metric(table, pl.lit(f"{table}.{c}"), pl.col(c), better=better) for c in columns)

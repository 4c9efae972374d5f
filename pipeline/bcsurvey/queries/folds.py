"""The one way in which rows are grouped over modules."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from bcsurvey.queries.columns import known_sum

Tables = Callable[[str], pl.LazyFrame]

_EXAMPLE = "(example)"
_SEPARATOR = "\0"
_NULL = "\U0010ffff"  # It sorts last, so that an example with a value is preferred.


@dataclass(frozen=True)
class Fold:
    """Makes one row of all rows with equal keys, and counts the `modules` that they come from."""

    name: str
    rows: Callable[[Tables], pl.LazyFrame]
    keys: Sequence[str]
    sums: Sequence[str] = ()
    maxima: Sequence[str] = ()
    examples: Sequence[str] = ()  # Text, all from the one row that is first in the alphabet.
    is_disjoint: bool = False  # A module has one row at most, so that `modules` adds up.
    once: pl.Expr | None = None  # True of just one row of a module and key, so it counts them.

    @property
    def columns(self) -> set[str]:
        return {*self.keys, "modules", *self.sums, *self.maxima, *self.examples}

    def of(self, rows: pl.LazyFrame, by: Sequence[str] = (), spills: bool = True) -> pl.LazyFrame:
        """Without `spills` it takes half the time, but must hold every group's ids in memory."""
        keys = [*by, *self.keys]
        merged = [*map(known_sum, self.sums), *map(pl.max, self.maxima)]
        if self.examples:  # A minimum streams, where picking a row would not.
            rows = rows.with_columns(self._packed())
            merged.append(pl.min(_EXAMPLE))
        if self.is_disjoint:
            modules = pl.len()
        elif self.once is not None:
            modules = self.once.sum()
        elif spills:
            rows, modules = rows.group_by("module_id", *keys).agg(merged), pl.len()
        else:
            modules = pl.n_unique("module_id")
        merged.insert(0, modules.cast(pl.Int64).alias("modules"))
        rows = rows.group_by(keys).agg(merged) if keys else rows.select(merged)
        return rows.with_columns(self._unpacked()).drop(_EXAMPLE) if self.examples else rows

    def _packed(self) -> pl.Expr:
        parts = pl.col(self.examples).str.replace_all(_SEPARATOR, r"\x00", literal=True)
        return pl.concat_str(parts.fill_null(_NULL), separator=_SEPARATOR).alias(_EXAMPLE)

    def _unpacked(self) -> list[pl.Expr]:
        parts = pl.col(_EXAMPLE).str.split(_SEPARATOR)
        return [
            parts.list.get(place).replace(_NULL, None).alias(name)
            for place, name in enumerate(self.examples)
        ]

"""Sorts a query's rows and keeps the top ones, with a remainder so that the totals add up."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from bcsurvey.errors import SurveyError
from bcsurvey.queries.columns import known_sum
from bcsurvey.reports.blocks import Block, Table, Unit

_ROWS = "(rows)"


@dataclass(frozen=True)
class Ranking:
    """A table that is yet to be computed. Only its top rows and its totals are ever collected."""

    name: str
    title: str
    rows: pl.LazyFrame
    order: Sequence[str | pl.Expr]  # Numbers go from high to low, and text from A to Z.
    sums: Sequence[str] = ()  # The columns that add up, and so have a remainder and a total.
    maxima: Sequence[str] = ()  # The columns whose total is their highest value.
    shares: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # Part and whole, in sums.
    units: Mapping[str, Unit] = field(default_factory=dict)
    signed: Sequence[str] = ()
    note: str = ""
    # Columns that count inexact modules, and what that means. Shown only if a row has any.
    caveats: Mapping[str, str] = field(default_factory=dict)
    is_optional: bool = False  # Without rows, it is not shown.
    is_data_only: bool = False  # It is never shown, and only CSV and JSON have it.
    nest: Sequence[str] = ()  # The columns whose equal values stay together, the outermost first.
    most_rows: int | None = None  # Whatever is asked for.

    @property
    def all_rows(self) -> pl.LazyFrame:
        return self.rows.with_columns(_shares(self))


def tabulate(
    blocks: Iterable[Block | Ranking], top: int | None, sort: str | None = None
) -> list[Block]:
    """The blocks, with each ranking cut to a table of `top` rows, or of all for None.

    `sort` names a column that comes before the own order of each ranking that has it. With a
    leading `-` it is reversed.
    """
    blocks = list(blocks)
    rankings = [block for block in blocks if isinstance(block, Ranking)]
    if sort is not None:
        _check_column(sort.removeprefix("-"), rankings)
    return [_table(block, top, sort) if isinstance(block, Ranking) else block for block in blocks]


def _check_column(name: str, rankings: list[Ranking]) -> None:
    columns = {column for ranking in rankings for column in ranking.all_rows.collect_schema()}
    if name not in columns:
        raise SurveyError(f"cannot sort by '{name}'; the columns are {', '.join(sorted(columns))}")


def _top(ranking: Ranking, top: int | None, sort: str | None) -> pl.LazyFrame:
    rows = ranking.all_rows
    schema = rows.collect_schema()

    def descends(key: str | pl.Expr) -> bool:
        return isinstance(key, pl.Expr) or schema[key].is_numeric()

    # Every column takes part, since polars keeps no order among ties.
    keys = [*ranking.order, *schema]
    descending = [descends(key) for key in keys]
    if sort is not None and (chosen := sort.removeprefix("-")) in schema:
        keys.insert(0, chosen)
        descending.insert(0, descends(chosen) != sort.startswith("-"))
    rows = rows.sort(keys, descending=descending, nulls_last=True)
    return rows if top is None else rows.head(top)


def _totals(ranking: Ranking) -> pl.LazyFrame:
    return ranking.rows.select(
        pl.len().alias(_ROWS),
        *(known_sum(name) for name in ranking.sums),
        *(pl.col(name).max() for name in ranking.maxima),
        *(pl.col(name).sum() for name in ranking.caveats if name not in ranking.sums),
    )


def _shares(ranking: Ranking) -> list[pl.Expr]:
    return [
        pl.when(pl.col(whole) != 0).then(pl.col(part) / pl.col(whole)).alias(name)
        for name, (part, whole) in ranking.shares.items()
    ]


def _table(ranking: Ranking, top: int | None, sort: str | None) -> Table:
    top = min(filter(None, (top, ranking.most_rows)), default=None)
    rows, totals = pl.collect_all([_top(ranking, top, sort), _totals(ranking)])
    if ranking.nest:
        rows = _nested(rows, ranking.nest)
    total = totals.row(0, named=True)
    caveats = {name: text for name, text in ranking.caveats.items() if total[name]}
    return Table(
        ranking.name,
        ranking.title,
        rows,
        {**dict.fromkeys(ranking.shares, "share"), **ranking.units},
        ranking.signed,
        " ".join([ranking.note, *caveats.values()]).strip(),
        left_out=total[_ROWS] - rows.height,
        sums={name: total[name] for name in ranking.sums},
        maxima={name: total[name] for name in ranking.maxima},
        shares=ranking.shares,
        is_data_only=ranking.is_data_only or (ranking.is_optional and rows.is_empty()),
        data_only_columns=[name for name in ranking.caveats if name not in caveats],
    )


def _nested(rows: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """Brings the rows of each group together, at the place of its first."""
    places = [pl.col(_ROWS).min().over(keys[: depth + 1]) for depth in range(len(keys))]
    return rows.with_row_index(_ROWS).sort(*places, _ROWS).drop(_ROWS)

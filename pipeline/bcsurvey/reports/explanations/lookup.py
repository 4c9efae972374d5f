"""What the sections share to explain a name or a module."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from bcsurvey.queries.folds import Fold
from bcsurvey.reports.blocks import Block
from bcsurvey.reports.explanations.spellings import spellings
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import Scope

Blocks = Iterator[Block | Ranking]


def named(scope: Scope, table: str, subject: str, column: str = "name") -> pl.LazyFrame | None:
    rows = scope.table(table)
    names = spellings(rows, column, subject)
    return rows.filter(pl.col(column).is_in(names)) if names else None


def first(scope: Scope, rows: pl.LazyFrame, *order: pl.Expr | str) -> pl.DataFrame:
    """The row to show in full, with its `module`."""
    placed = scope.with_dimensions(rows, ["module"])
    return (
        placed.sort(*order, descending=[isinstance(key, pl.Expr) for key in order], nulls_last=True)
        .head(1)
        .collect()
    )


def variants(scope: Scope, name: str, title: str, rows: pl.LazyFrame, *keys: str) -> Ranking:
    return scope.ranking(Fold(name, lambda _: rows, keys), title, ["modules"])


def optional(ranking: Ranking) -> Ranking:
    """As a module's page shows it: without a note, and only if it has rows."""
    return replace(ranking, note="", is_optional=True)

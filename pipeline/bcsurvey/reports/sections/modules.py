"""What is in the corpus."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from bcsurvey.analyses.census.summary import IDENTICAL, SIZES, headline, repeated
from bcsurvey.reports.blocks import Block, Facts
from bcsurvey.reports.charts import bars, group_label
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import Scope


def by_group(scope: Scope) -> Ranking:
    title = f"By {' and '.join(scope.groups)}"
    return scope.ranking(SIZES, title, ["size_bytes"], scope.groups, units={"size_bytes": "bytes"})


def blocks(scope: Scope) -> Iterator[Block | Ranking]:
    yield Facts(headline(scope).facts)
    sizes = {"size": pl.col("size_bytes")}
    yield bars("Bitcode", scope.fold(SIZES, scope.groups), group_label(scope), sizes, unit="bytes")
    yield by_group(scope)
    for name, title, by in (
        ("compilers", "What built them", ["compiler", "language", "target"]),
        ("largest_modules", "The largest", ["module"]),
    ):
        yield scope.ranking(
            SIZES,
            title,
            ["size_bytes"],
            scope.by_and(*by),
            name=name,
            units={"size_bytes": "bytes"},
        )
    yield scope.ranking(
        replace(IDENTICAL, rows=lambda _: repeated(scope)),
        "Byte-identical modules",
        ["modules", "size_each"],
        then=lambda rows: rows.select(*scope.by, "example", pl.exclude(*scope.by, "example")),
        maxima=(),
        units={"size_each": "bytes", "example": "path"},
        note="Every other figure counts them once.",
    )

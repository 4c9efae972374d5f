"""What is in the corpus."""

from collections.abc import Iterator

import polars as pl

from bcsurvey.reports.cells import counted
from bcsurvey.reports.charts import bars, group_label
from bcsurvey.reports.dimensions import UNKNOWN
from bcsurvey.reports.document import Block, Fact, Facts
from bcsurvey.reports.headline import Headline
from bcsurvey.reports.names import short_name
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import Fold, Scope, Tables

_SIZES = ("size_bytes", "functions", "instructions", "nodes", "with_debug_info")
_MOST_NAMED = 3


def _sizes(tables: Tables) -> pl.LazyFrame:
    return tables("modules").with_columns(
        with_debug_info=(pl.col("debug_nodes") > 0).cast(pl.Int64)
    )


def _copies(tables: Tables) -> pl.LazyFrame:
    modules = tables("modules")
    shared = modules.group_by("content_hash").len().filter(pl.col("len") > 1)
    return modules.join(shared, on="content_hash", how="semi").with_columns(
        example="source", size_each="size_bytes"
    )


SIZES = Fold("modules", _sizes, (), _SIZES, is_disjoint=True)
IDENTICAL = Fold(
    "identical_modules",
    _copies,
    ("content_hash",),
    maxima=("size_each",),
    examples=("example",),
    is_disjoint=True,
)
ROLLUPS = (IDENTICAL,)


def headline(scope: Scope) -> Headline:
    kinds = scope.fold(SIZES, ("language", "compiler", "target")).collect()
    total = kinds.select(pl.sum("modules", *_SIZES)).row(0, named=True)
    copies = scope.fold(IDENTICAL).select((pl.col("modules") - 1).sum()).collect().item()
    details = [f"{total['with_debug_info']:,} with debug info"]
    if copies:
        details.append(f"{copies:,} byte-identical to another, and counted again")
    for name in ("language", "compiler", "target"):
        counts = kinds.group_by(name).agg(pl.sum("modules")).sort(-pl.col("modules"), name).rows()
        if known := [value for value, _ in counts if value != UNKNOWN]:
            more = f" and {len(known) - _MOST_NAMED:,} more" if len(known) > _MOST_NAMED else ""
            details.append(", ".join(short_name(n) for n in known[:_MOST_NAMED]) + more)
    size = f"{counted(total['modules'], 'module')}, {counted(total['functions'], 'function')}"
    return Headline(
        [Fact("Corpus", size, "; ".join(details))], total | {"identical_copies": copies}
    )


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
        IDENTICAL,
        "Byte-identical modules",
        ["modules", "size_each"],
        then=lambda rows: rows.select(*scope.by, "example", pl.exclude(*scope.by, "example")),
        maxima=(),
        units={"size_each": "bytes", "example": "path"},
        note="Every other figure counts each copy.",
    )

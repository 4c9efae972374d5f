"""What is in the corpus."""

import polars as pl

from bcsurvey.queries.columns import COMPILER
from bcsurvey.queries.folds import Fold, Tables
from bcsurvey.queries.summary import BYTES, Fact, Headline, Metric, Summary, Trait, sums_of
from bcsurvey.queries.view import View
from bcsurvey.text.names import short_name
from bcsurvey.text.quantities import counted

_SIZES = ("size_bytes", "functions", "instructions", "nodes", "with_debug_info")
_KINDS = ("language", "compiler", "triple")
_MOST_NAMED = 3


def _sizes(tables: Tables) -> pl.LazyFrame:
    has_debug_info = (pl.col("debug_nodes") > 0).cast(pl.Int64)
    return tables("modules").with_columns(COMPILER, with_debug_info=has_debug_info)


SIZES = Fold("modules", _sizes, (), _SIZES, is_disjoint=True)
_BUILDS = Fold("builds", _sizes, _KINDS, _SIZES, is_disjoint=True)
IDENTICAL = Fold(
    "identical_modules",
    lambda tables: tables("modules").with_columns(example="source", size_each="size_bytes"),
    ("content_hash",),
    maxima=("size_each",),
    examples=("example",),
    is_disjoint=True,
)


def repeated(view: View) -> pl.LazyFrame:
    """The rows of `IDENTICAL`, which alone counts copies."""
    places = view.places()
    copies = places.drop_nulls("duplicate_of")
    return IDENTICAL.rows(lambda _: places.join(copies, on="content_hash", how="semi"))


def headline(view: View) -> Headline:
    kinds, places = pl.collect_all([view.fold(_BUILDS), view.places().select(pl.len())])
    total = kinds.select(pl.sum("modules", *_SIZES)).row(0, named=True)
    details = [f"{total['with_debug_info']:,} with debug info"]
    for name in _KINDS:
        counts = kinds.group_by(name).agg(pl.sum("modules")).sort(-pl.col("modules"), name).rows()
        if known := [value for value, _ in counts if value]:
            more = f" and {len(known) - _MOST_NAMED:,} more" if len(known) > _MOST_NAMED else ""
            details.append(", ".join(short_name(n) for n in known[:_MOST_NAMED]) + more)
    size = f"{counted(total['modules'], 'module')}, {counted(total['functions'], 'function')}"
    copies = places.item() - total["modules"]
    return Headline(
        [Fact("Corpus", size, "; ".join(details))], total | {"identical_copies": copies}
    )


SUMMARY = Summary(
    "fault",
    headline,
    derived={IDENTICAL.name: lambda view: IDENTICAL.of(repeated(view)).sort(IDENTICAL.keys)},
    metrics=(
        Metric("modules", pl.lit("modules.count")),
        Metric("modules", pl.lit("modules.size_bytes"), pl.col("size_bytes"), unit=BYTES),
        *sums_of("modules", "functions", "instructions", "nodes"),
    ),
    trend=(
        "modules.count",
        "modules.size_bytes",
        "failures.count",
        "findings.error",
        "findings.warning",
    ),
    traits=(
        Trait(
            "modules", pl.col("debug_nodes") > 0, "lost all {its} debug info", "gained debug info"
        ),
    ),
)

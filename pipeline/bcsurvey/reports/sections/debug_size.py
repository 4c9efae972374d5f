"""Where the bytes of the bitcode go, and what would make its debug info smaller."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from bcsurvey.analyses.debug_size.advice import ADVICE
from bcsurvey.analyses.debug_size.summary import headline, sizes, types
from bcsurvey.queries.folds import Fold, Tables
from bcsurvey.reports.blocks import Block, Facts, Table, Unit
from bcsurvey.reports.charts import bars
from bcsurvey.reports.explanations.lookup import Blocks, named, optional
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import Scope
from bcsurvey.text.families import MOST_NAMES, with_families

TITLE = "Size of debug info"

_SIZES = ("bytes", "bytes_each", "size_bytes", "debug_bytes", "type_bytes", "redundant_bytes")
_UNITS: dict[str, Unit] = {
    **dict.fromkeys(_SIZES, "bytes"),
    "share": "share",
    "family": "name",
    "header": "path",
}
_BYTES = pl.col("bits") / 8


def _parts(tables: Tables) -> pl.LazyFrame:
    return tables("bitcode_sizes").with_columns(
        bytes=_BYTES, debug_bytes=_BYTES * pl.col("is_debug")
    )


def _headers(tables: Tables) -> pl.LazyFrame:
    repeats = types(tables).select("module_id", "file", "redundant_bytes")
    rows = pl.concat([tables("debug_files"), repeats], how="diagonal")
    header = pl.col("file").str.strip_prefix("./")
    return rows.with_columns(pl.col("redundant_bytes").fill_null(0), location=header)


def _modules(tables: Tables) -> pl.LazyFrame:
    repeats = types(tables).group_by("module_id").agg(pl.sum("redundant_bytes"))
    rows = sizes(tables).join(repeats, on="module_id", how="left")
    return rows.with_columns(pl.col("redundant_bytes").fill_null(pl.col("type_bytes") * 0))


_TYPE_SUMS = ("copies", "bytes", "redundant_bytes")
BLOCKS = Fold("blocks", _parts, ("block",), ("bytes", "debug_bytes"))
CONTENTS = Fold("contents", lambda t: _parts(t).filter("is_debug"), ("content",), ("bytes",))
HEADERS = Fold("headers", _headers, ("location",), ("bytes", "type_bytes", "redundant_bytes"))
TYPES = Fold("types", types, ("name", "type_hash"), _TYPE_SUMS, examples=("location",))
FAMILIES = Fold(
    "type_families",
    lambda t: with_families(types(t), "bytes").filter(pl.col("name").str.contains("<")),
    ("family",),
    _TYPE_SUMS,
    examples=("location",),
)
MODULES = Fold("debug_size", _modules, (), _SIZES[2:], is_disjoint=True)


def blocks(scope: Scope) -> Iterator[Block | Ranking]:
    yield Facts(headline(scope).facts)
    size = {"bytes": pl.col("bytes")}
    yield bars("Debug info by kind", scope.fold(CONTENTS), pl.col("content"), size, unit="bytes")
    yield _parts_ranking(scope, BLOCKS, "Bitcode by block")
    yield _parts_ranking(scope, CONTENTS, "Debug info by kind")
    yield _headers_ranking(scope, "By header")
    yield _types_ranking(scope, TYPES, "By type", "All copies but the largest are redundant.")
    yield _types_ranking(
        scope, FAMILIES, "By template", f"The {MOST_NAMES:,} heaviest names are folded."
    )
    yield scope.ranking(
        MODULES,
        "By module" if not scope.by else f"By {' and '.join(scope.by)}",
        ["debug_bytes"],
        scope.by or ["module"],
        shares={"share": ("debug_bytes", "size_bytes")},
        units=_UNITS,
    )
    yield _advice(scope)


def _parts_ranking(scope: Scope, fold: Fold, title: str) -> Ranking:
    whole = pl.sum("bytes").over(scope.by) if scope.by else pl.sum("bytes")
    return scope.ranking(
        fold,
        title,
        ["bytes"],
        then=lambda rows: rows.drop("modules").with_columns(share=pl.col("bytes") / whole),
        units=_UNITS,
        is_optional=True,
    )


def _headers_ranking(scope: Scope, title: str) -> Ranking:
    each = pl.col("bytes") // pl.col("modules")
    return scope.ranking(
        HEADERS,
        title,
        ["bytes"],
        then=lambda rows: rows.rename({"location": "header"}).with_columns(bytes_each=each),
        units=_UNITS,
        is_optional=True,
        note="Locations and debug records belong to no header, and rustc gives most types the file"
        " <unknown>. Redundant bytes are those of types.",
    )


def _types_ranking(scope: Scope, fold: Fold, title: str, note: str = "") -> Ranking:
    each = pl.col("bytes") // pl.col("copies")
    return scope.ranking(
        fold,
        title,
        ["bytes"],
        then=lambda rows: rows.select(
            *scope.by, fold.keys[0], "location", "copies", each.alias("bytes_each"), *fold.sums[1:]
        ),
        units=_UNITS,
        is_optional=True,
        note=note,
    )


def _advice(scope: Scope) -> Table:
    modules = scope.table("modules").select("module_id", "language", "compiler", "source_filename")
    rows = scope.table("debug_size").join(modules, on="module_id")
    queries = [
        rows.filter(advice.applies).select(
            option=pl.lit(advice.option),
            modules=pl.len().cast(pl.Int64),
            debug_bytes=pl.sum("debug_bytes"),
            measured_saving=pl.lit(advice.saving),
            price=pl.lit(advice.price),
        )
        for advice in ADVICE
    ]
    found = pl.concat(queries).filter(pl.col("modules") > 0).collect()
    return Table(
        "advice",
        "What would make it smaller",
        found,
        {**_UNITS, "measured_saving": "share"},
        note="The size is what the modules that could use an option have now. The saving was"
        " measured on other code: GoogleTest, and a small Rust program.",
        is_data_only=found.is_empty(),
    )


def about_name(scope: Scope, subject: str) -> Blocks:
    rows = named(scope, "debug_types", subject)
    if rows is not None:
        fold = replace(TYPES, name="debug_types", rows=lambda _: types(lambda _: rows))
        yield _types_ranking(scope, fold, "What its debug info takes")


def about_module(scope: Scope, _module: dict[str, Any]) -> Blocks:
    yield optional(_headers_ranking(scope, "Its debug info, by header"))

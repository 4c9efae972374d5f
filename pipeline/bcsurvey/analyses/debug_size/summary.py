"""How much of the bitcode is debug info, and how much of that is repeated."""

import polars as pl

from bcsurvey.queries.columns import LOCATION, ONE, known_sum
from bcsurvey.queries.folds import Tables
from bcsurvey.queries.summary import BYTES, Fact, Growth, Headline, Metric, Share, Summary, sums_of
from bcsurvey.queries.view import View
from bcsurvey.text.quantities import quantity

_SAME_TYPE = ("type_hash", "name")


def sizes(tables: Tables) -> pl.LazyFrame:
    modules = tables("modules").select("module_id", "size_bytes")
    return tables("debug_size").join(modules, on="module_id")


def types(tables: Tables) -> pl.LazyFrame:
    """With the `redundant_bytes` of every copy but the largest, which has the most methods."""
    rows = tables("debug_types").sort("bytes", "module_id", "file", "line", descending=True)
    is_repeat = ~pl.struct(_SAME_TYPE).is_first_distinct()
    return rows.with_columns(LOCATION, copies=ONE, redundant_bytes=pl.col("bytes") * is_repeat)


def headline(view: View) -> Headline:
    whole = sizes(view.table).select(map(known_sum, ("size_bytes", "debug_bytes", "type_bytes")))
    repeats = view.table("debug_types").group_by(_SAME_TYPE).agg(pl.sum("bytes") - pl.max("bytes"))
    redundant = repeats.select(redundant_bytes=pl.sum("bytes"))
    total = pl.concat(pl.collect_all([whole, redundant]), how="horizontal").row(0, named=True)
    if not total["debug_bytes"]:
        value = "None" if total["debug_bytes"] == 0 else "Not known"
        return Headline([Fact("Debug info", value)], total)
    size = {name: quantity(figure, "bytes") for name, figure in total.items()}
    share = quantity(total["debug_bytes"] / total["size_bytes"], "share")
    detail = f"types take {size['type_bytes']}, of which {size['redundant_bytes']} are repeats"
    value = f"{size['debug_bytes']}, {share} of the bitcode"
    return Headline([Fact("Debug info", value, detail if total["type_bytes"] else "")], total)


def _bytes(table: str, name: pl.Expr, value: pl.Expr, *by: str) -> Metric:
    return Metric(table, name, value, by=by, unit=BYTES)


_PART = pl.when(pl.col("content") == "other").then("block").otherwise("content")

SUMMARY = Summary(
    "content",
    headline,
    metrics=(
        _bytes("debug_size", pl.lit("debug_size.debug_bytes"), pl.col("debug_bytes")),
        _bytes("debug_size", pl.lit("debug_size.type_bytes"), pl.col("type_bytes")),
        *sums_of("debug_size", "debug_types"),
        _bytes(
            "bitcode_sizes",
            pl.format("bitcode_sizes.{}", _PART.str.replace_all(" ", "_")),
            pl.col("bits") / 8,
            "block",
            "content",
        ),
    ),
    shares=(Share("debug_size.debug_share", "debug_size.debug_bytes", "modules.size_bytes"),),
    growth=(
        Growth(
            "grown_files", "Debug info that grew or shrank, by file", "debug_files", "file", "bytes"
        ),
        Growth("grown_types", "The same by type", "debug_types", "name", "bytes"),
    ),
    trend=("debug_size.debug_bytes",),
)

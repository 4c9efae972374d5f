"""How much of the bitcode is debug info, and how much of that is repeated."""

import functools

import polars as pl

from bcsurvey.queries.columns import LOCATION, ONE, known_sum
from bcsurvey.queries.folds import Tables
from bcsurvey.queries.summary import BYTES, Fact, Growth, Headline, Metric, Share, Summary, sums_of
from bcsurvey.queries.view import View
from bcsurvey.text.quantities import quantity

_SAME_TYPE = ("type_hash", "name")
_COPY = (*_SAME_TYPE, "module_id", "file", "line", "bytes")


def sizes(tables: Tables) -> pl.LazyFrame:
    modules = tables("modules").select("module_id", "size_bytes")
    return tables("debug_size").join(modules, on="module_id")


def types(tables: Tables) -> pl.LazyFrame:
    """Rows to add up. The `redundant_bytes` are those of every copy but the largest.

    That one has a second row, which takes them back, so that the table need not be sorted.
    """
    size = pl.col("bytes")
    copies = tables("debug_types").select(_COPY).with_columns(copies=ONE, redundant_bytes=size)
    kept = _largest(tables).with_columns(bytes=size * 0, copies=ONE * 0, redundant_bytes=-size)
    return pl.concat([copies, kept.lazy()]).with_columns(LOCATION)


@functools.lru_cache(1)  # A report asks once for each of its tables.
def _largest(tables: Tables) -> pl.DataFrame:
    """Of each type, the copy with the most bytes, since that has the most methods."""
    rows = tables("debug_types").select(_COPY)
    last = rows.group_by(*_SAME_TYPE, "bytes").agg(pl.max("module_id"))
    keys = ("type_hash", "module_id")
    rivals = rows.join(last.select(keys).collect().lazy(), on=keys, how="semi").collect()
    order = ("bytes", "module_id", "file", "line")
    return rivals.sort(order, descending=True).unique(_SAME_TYPE, keep="first")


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

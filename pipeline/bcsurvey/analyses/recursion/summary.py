"""How much recursion there is."""

import polars as pl

from bcsurvey.queries.columns import LOCATION, ONE
from bcsurvey.queries.folds import Fold, Tables
from bcsurvey.queries.summary import Fact, Headline, Metric, Summary, sums_of
from bcsurvey.queries.view import View
from bcsurvey.text.quantities import counted

_SAYS_MUCH = pl.col("cause") != "membership"  # Nearly every struct has such a cycle.


def _types(tables: Tables) -> pl.LazyFrame:
    types = tables("recursive_types").filter(_SAYS_MUCH)
    return types.with_columns(LOCATION, occurrences=ONE)


def components(tables: Tables) -> pl.LazyFrame:
    return tables("components").with_columns(
        LOCATION,
        components=ONE,
        nodes="size",
        largest="size",
        most_types="types",
        magnitude=pl.col("size").cast(pl.String).str.len_bytes().cast(pl.Int64),
    )


TOTALS = Fold(
    "recursion",
    lambda tables: tables("recursion"),
    (),
    ("composites", "composites_on_cycles", "data_recursive_composites", "recursive_structs"),
    ("largest_component",),
    is_disjoint=True,
)
KINDS = Fold("cycle_kinds", components, ("graph", "cause"), ("components", "nodes"), ("largest",))
TYPES = Fold("recursive_types", _types, ("name", "location", "cause"), ("occurrences",))
LARGEST = Fold(
    "largest_cycles",
    lambda tables: components(tables).filter(pl.col("types") > 0, _SAYS_MUCH),
    ("name", "location", "cause"),
    ("components",),
    ("largest", "most_types"),
)
SIZES = Fold("cycle_sizes", components, ("magnitude",), ("components",))


def headline(view: View) -> Headline:
    (total,) = view.totals(TOTALS)
    structs = counted(total["recursive_structs"] or 0, "recursive IR struct")
    if total["composites"]:
        share = f"{total['data_recursive_composites']:,} of {total['composites']:,}"
        value = f"{share} composite types are recursive data"
        details = [
            f"{total['composites_on_cycles']:,} lie on a cycle of some kind",
            f"the largest component has {counted(total['largest_component'], 'node')}",
            *([structs] if total["recursive_structs"] else []),
        ]
    elif total["recursive_structs"]:
        value, details = structs, ["no types in debug info"]
    else:
        value, details = "No types in debug info", ["compile with -g to see their cycles"]
    del total["modules"]
    return Headline([Fact("Recursion", value, "; ".join(details))], total)


SUMMARY = Summary(
    "content",
    headline,
    rollups=(KINDS, TYPES, LARGEST, SIZES),
    metrics=(
        *sums_of("recursion", *TOTALS.sums),
        Metric(
            "recursion",
            pl.lit("recursion.largest_component"),
            pl.col("largest_component"),
            is_peak=pl.lit(True),
        ),
    ),
    trend=("recursion.data_recursive_composites",),
)

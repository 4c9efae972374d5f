"""Where the recursion is, and of what kind."""

from collections.abc import Iterator

import polars as pl

from bcsurvey.analyses.recursion.spec import CAUSES
from bcsurvey.reports.cells import counted, quantity
from bcsurvey.reports.charts import bars
from bcsurvey.reports.cycles import cycle_drawing, cycle_steps
from bcsurvey.reports.document import Block, Chart, Fact, Facts, Paragraph
from bcsurvey.reports.headline import Headline
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import LOCATION, Fold, Scope, Tables, rank

_PICTURES = 6
_INSTANCES = 50
_SAYS_MUCH = pl.col("cause") != "membership"  # Nearly every struct has such a cycle.
_LEFT_OUT = "Cycles that only lead from members back to their owner are left out."
_ONE = pl.lit(1, pl.Int64)


def _types(tables: Tables) -> pl.LazyFrame:
    types = tables("recursive_types").filter(_SAYS_MUCH)
    return types.with_columns(LOCATION, occurrences=_ONE)


def _components(tables: Tables) -> pl.LazyFrame:
    return tables("components").with_columns(
        LOCATION,
        components=_ONE,
        nodes="size",
        largest="size",
        most_types="types",
        magnitude=pl.col("size").cast(pl.String).str.len_bytes().cast(pl.Int64),
    )


def _walks(tables: Tables) -> pl.LazyFrame:
    return tables("walks").with_columns(over_budget=(~pl.col("exact")).cast(pl.Int64))


TOTALS = Fold(
    "recursion",
    lambda tables: tables("recursion"),
    (),
    ("composites", "composites_on_cycles", "data_recursive_composites", "recursive_structs"),
    ("largest_component",),
    is_disjoint=True,
)
KINDS = Fold("cycle_kinds", _components, ("graph", "cause"), ("components", "nodes"), ("largest",))
TYPES = Fold("recursive_types", _types, ("name", "location", "cause"), ("occurrences",))
LARGEST = Fold(
    "largest_cycles",
    lambda tables: _components(tables).filter(pl.col("types") > 0, _SAYS_MUCH),
    ("name", "location", "cause"),
    ("components",),
    ("largest", "most_types"),
)
SIZES = Fold("cycle_sizes", _components, ("magnitude",), ("components",))
WALKS = Fold(
    "walks", _walks, ("graph", "mode"), ("visits", "over_budget"), ("depth",), is_disjoint=True
)
ROLLUPS = (KINDS, TYPES, LARGEST, SIZES)


def headline(scope: Scope) -> Headline:
    (total,) = scope.totals(TOTALS)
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
    return Headline([Fact("Recursion", value, "; ".join(details + _type_walk(scope)))], total)


def _type_walk(scope: Scope) -> list[str]:
    return [
        f"walking the IR types takes {'at least ' * bool(row['over_budget'])}"
        + counted(row["visits"], "visit")
        for row in scope.totals(WALKS)
        if (row["graph"], row["mode"]) == ("types", "mutable-only") and row["visits"]
    ]


def blocks(scope: Scope) -> Iterator[Block | Ranking]:
    yield Facts(headline(scope).facts)
    counts = {"components": pl.col("components")}
    yield bars("Cycles by kind", scope.fold(KINDS), pl.col("cause"), counts, scale="logarithmic")
    yield _size_chart(scope)
    yield scope.ranking(
        TOTALS,
        "Recursive types",
        ["data_recursive_composites", "composites"],
        scope.groups,
        note="A type counts once in each module that has it.",
    )
    yield scope.ranking(
        KINDS,
        "Kinds of cycle",
        ["components"],
        then=lambda rows: rows.with_columns(
            meaning=pl.col("cause").replace_strict(CAUSES, default=None, return_dtype=pl.String)
        ),
        note="A component is a set of nodes that all reach each other.",
    )
    yield scope.ranking(
        TYPES,
        "The commonest recursive types, data recursion first",
        [pl.col("cause").str.ends_with("-data"), "modules", rank("cause", list(CAUSES))],
        note=_LEFT_OUT,
    )
    yield scope.ranking(
        LARGEST, "The largest components, by their first type", ["largest"], note=_LEFT_OUT
    )
    yield from pictures(scope)
    yield scope.ranking(
        WALKS,
        "Sub-element walks",
        ["graph", "mode"],
        sums=(),
        caveats={"over_budget": "Where over budget, visits and depth are lower bounds."},
    )
    yield Paragraph(f"For a type's cycle: {scope.command('explain', 'NAME')}")


def _size_chart(scope: Scope) -> Chart:
    sizes = scope.totals(SIZES)
    labels = [
        f"{10 ** (row['magnitude'] - 1):,} to {10 ** row['magnitude'] - 1:,}" for row in sizes
    ]
    rows = {"label": labels, "components": [row["components"] for row in sizes]}
    return Chart("Cycles by size, in nodes", pl.DataFrame(rows), scale="logarithmic")


def pictures(scope: Scope) -> Iterator[Block]:
    """A cycle through each of the largest components."""
    keys = list(LARGEST.keys)
    largest = (
        scope.listed(LARGEST)
        .sort(-pl.col("largest"), *keys)
        .head(_PICTURES * _INSTANCES)
        .filter(pl.coalesce("location", "name").is_first_distinct())  # One for each template.
        .head(_PICTURES)
    )
    chosen = (
        _components(scope.table)
        .join(largest.collect().lazy(), on=[*keys, "largest"], how="semi", nulls_equal=True)
        .group_by(keys)
        .agg(pl.col("module_id", "cycle_id", "size").sort_by("module_id", "cycle_id").first())
        .sort(-pl.col("size"), *keys)
        .collect()
    )
    for component, steps in zip(chosen.to_dicts(), cycle_steps(scope.table, chosen), strict=True):
        if steps.height:
            name = quantity(component["name"] or "", "name")
            size = counted(component["size"], "node")
            yield cycle_drawing(f"{name}: {component['cause']}, among {size}", steps)

"""Where the recursion is, and of what kind."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from bcsurvey.analyses.recursion.spec import CAUSES
from bcsurvey.analyses.recursion.summary import (
    KINDS,
    LARGEST,
    SIZES,
    TOTALS,
    TYPES,
    components,
    headline,
)
from bcsurvey.queries.columns import rank
from bcsurvey.reports.blocks import Block, Chart, Facts, Paragraph
from bcsurvey.reports.charts import bars
from bcsurvey.reports.cycles import cycle_drawing, cycle_steps
from bcsurvey.reports.explanations.cycles import cycle_of
from bcsurvey.reports.explanations.lookup import Blocks, optional
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import Scope
from bcsurvey.reports.sections import walk
from bcsurvey.text.quantities import counted, quantity

_PICTURES = 6
_INSTANCES = 50
_LEFT_OUT = "Cycles that only lead from members back to their owner are left out."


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
    if "walk" in scope.analyses:
        yield replace(walk.walks(scope), is_data_only=True)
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
        components(scope.table)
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


def about_name(scope: Scope, subject: str) -> Blocks:
    return cycle_of(scope, subject)


def about_module(scope: Scope, _module: dict[str, Any]) -> Blocks:
    yield Facts(headline(scope).facts)
    yield optional(scope.ranking(LARGEST, "Its largest components", ["largest"]))
    yield from pictures(scope)

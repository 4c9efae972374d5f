"""How TBAA is used, whether it is valid and safe to link, and what converting it takes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from bcsurvey.analyses.tbaa.summary import ACCESSES, ARRAYS, CONFLICTS, PLANS, USE, headline
from bcsurvey.analyses.tbaa_conflicts.spec import ANALYSIS, LINK_CONFLICT
from bcsurvey.queries.columns import rank
from bcsurvey.reports.blocks import Block, Facts, Paragraph, Table
from bcsurvey.reports.charts import bars, group_label
from bcsurvey.reports.explanations.lookup import Blocks, first, named, optional
from bcsurvey.reports.explanations.spellings import spellings
from bcsurvey.reports.explanations.tbaa_trees import tbaa_tree
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import Scope
from bcsurvey.reports.sections import findings, linking
from bcsurvey.schema import SEVERITIES
from bcsurvey.text.quantities import quantity

TITLE = "TBAA"


def conflicts(scope: Scope, chosen: pl.Expr) -> Ranking:
    return scope.ranking(
        CONFLICTS,
        "The sides of each link conflict",
        [rank("severity", SEVERITIES), pl.col("name") != "", "link_group", "name", "cause"],
        then=lambda rows: rows.filter(chosen).drop("root"),
        units={"example": "path"},
        is_optional=True,
    )


def blocks(scope: Scope) -> Iterator[Block | Ranking]:
    yield Facts(headline(scope).facts)
    plan = list(linking.plan(scope, [kind.code for kind in ANALYSIS.findings]))
    yield from (shown := [block for block in plan if not isinstance(block, Table)])
    series = {kind: pl.col(f"{kind}_accesses") for kind in ("path", "scalar", "char")}
    series["untagged"] = pl.col("accesses") - pl.col("tagged_accesses")
    use = scope.fold(USE, scope.groups)
    yield bars("Loads and stores by TBAA tag", use, group_label(scope), series, scale="shares")
    yield scope.ranking(
        USE,
        "Loads and stores by their tag",
        ["accesses"],
        scope.groups,
        then=lambda rows: rows.select(*scope.groups, "format", "modules", *ACCESSES),
        shares={"tagged": ("tagged_accesses", "accesses")},
    )
    yield scope.ranking(
        USE,
        "Pairs of accesses within a function that TBAA tells apart",
        ["pairs"],
        then=lambda rows: rows.drop(*ACCESSES, "invalid_modules"),
        name="tbaa_separation",
        shares={"separated": ("separated_pairs", "pairs")},
        caveats={"over_budget": "Where over budget, the separated pairs are a lower bound."},
    )
    yield from _findings(scope, has_plan=len(shown) > 0)
    yield scope.ranking(PLANS, "Converting to the other format", ["to", "modules"], sums=())
    yield scope.ranking(
        ARRAYS,
        "Structs with arrays, which gain most from recompiling",
        ["accesses"],
        then=lambda rows: rows.drop("fingerprint"),
    )
    yield Paragraph(f"For a type's tree and conflicts: {scope.command('explain', 'NAME')}")
    yield from (block for block in plan if isinstance(block, Table))  # CSV gives the first table.


def _findings(scope: Scope, *, has_plan: bool) -> Iterator[Ranking]:
    """What a plan covers would fill pages, so only CSV and JSON have it."""
    every = findings.by_cause(scope, "Invalid tags and link conflicts", "tbaa-")
    yield replace(every, is_data_only=has_plan)
    yield replace(conflicts(scope, pl.lit(True)), is_data_only=has_plan)
    if has_plan:
        is_planned = (pl.col("code") == LINK_CONFLICT.code) & (pl.col("severity") == "error")
        rows = every.rows.remove(is_planned)
        yield replace(
            every, name="tbaa_others", title="Other findings", rows=rows, is_optional=True
        )


def about_name(scope: Scope, subject: str) -> Blocks:
    rows = named(scope, "tbaa_types", subject)
    if rows is None:
        return
    row = first(scope, rows, pl.col("accesses"), "name", "module", "type_id").row(0, named=True)
    title = f"{quantity(row['name'], 'name')}, in {row['module']}"
    yield from tbaa_tree(scope, row["module_id"], row["type_id"], title)
    if names := spellings(scope.fold(CONFLICTS), "name", subject):
        yield conflicts(scope, pl.col("name").is_in(names))


def about_module(scope: Scope, module: dict[str, Any]) -> Blocks:
    yield Facts(headline(scope).facts)
    yield optional(scope.ranking(PLANS, "Converting its TBAA", ["to"], sums=()))
    yield from tbaa_tree(scope, module["module_id"], None, module["source"])[1:]

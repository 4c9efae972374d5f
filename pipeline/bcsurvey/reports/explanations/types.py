"""One type: its cycle, its copies in MLIR, its TBAA tree, its SPIR-V and its findings."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from bcsurvey.analyses.recursion.spec import CAUSES
from bcsurvey.analyses.spirv.explanation import UNUSED, explain_type
from bcsurvey.reports.cells import quantity
from bcsurvey.reports.cycles import cycle_drawing, cycle_steps
from bcsurvey.reports.document import Block, Heading, Paragraph, Table, Verbatim
from bcsurvey.reports.explanations.spellings import spellings
from bcsurvey.reports.explanations.tbaa_trees import tbaa_tree
from bcsurvey.reports.names import demangled
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import LOCATION, Fold, Scope, rank
from bcsurvey.reports.sections import findings, mlir, spirv, tbaa

_Blocks = Iterator[Block | Ranking]


def blocks(scope: Scope, subject: str) -> _Blocks:
    aspects = {
        "Recursion": list(_recursion(scope, subject)) or list(_no_recursion(scope, subject)),
        "MLIR": list(_copies(scope, subject)),
        "TBAA": list(_tbaa(scope, subject)),
        "Findings": list(_findings(scope, subject)),
        "SPIR-V": list(_spirv(scope, subject)),
    }
    for title, found in aspects.items():
        if found:
            yield from (Heading(title), *found)


def _named(scope: Scope, table: str, subject: str, column: str = "name") -> pl.LazyFrame | None:
    rows = scope.table(table)
    names = spellings(rows, column, subject)
    return rows.filter(pl.col(column).is_in(names)) if names else None


def _first(scope: Scope, rows: pl.LazyFrame, *order: pl.Expr | str) -> pl.DataFrame:
    """The row to show in full, with its `module`."""
    named = scope.with_dimensions(rows, ["module"])
    return (
        named.sort(*order, descending=[isinstance(key, pl.Expr) for key in order], nulls_last=True)
        .head(1)
        .collect()
    )


def _variants(scope: Scope, name: str, title: str, rows: pl.LazyFrame, *keys: str) -> Ranking:
    return scope.ranking(Fold(name, lambda _: rows, keys), title, ["modules"])


def _recursion(scope: Scope, subject: str) -> _Blocks:
    rows = _named(scope, "recursive_types", subject)
    if rows is None:
        return
    rows = rows.with_columns(LOCATION)
    yield _variants(scope, "definitions", "Definitions", rows, "name", "location", "cause")
    order = (pl.col("cycle_id").is_not_null(), rank("cause", list(CAUSES)))
    shown = _first(scope, rows, *order, "graph", "name", "module", "node_id")
    row = shown.row(0, named=True)
    name = quantity(row["name"], "name")
    yield Paragraph(f"{row['cause']}: {CAUSES[row['cause']]}")
    (steps,) = cycle_steps(scope.table, shown)
    if steps.is_empty():
        yield _component_cycle(scope, row)
        return
    title = f"A shortest cycle through {name}, in {row['module']}"
    note = "`then` is the field that leads to the next row; the last leads back to the first."
    yield Table("cycle", title, steps, {"name": "name", "location": "path"}, note=note)
    yield cycle_drawing(title, steps)


def _component_cycle(scope: Scope, row: dict[str, Any]) -> Paragraph:
    """For a type whose own cycle is not stored, being too common or too costly to find."""
    keys = {key: row[key] for key in ("module_id", "component_id")}
    cycle, cause = scope.run.table("components").filter(**keys).collect()["cycle", "cause"].row(0)
    lack = "" if row["cause"] == "membership" else "The search for its cycle ran out of budget. "
    return Paragraph(f"{lack}Its component in {row['module']} has the {cause} cycle {cycle}.")


def _no_recursion(scope: Scope, subject: str) -> _Blocks:
    if "metadata_nodes" in scope.run.manifest.omitted_tables:
        return
    composites = scope.table("metadata_nodes").filter(kind="DICompositeType")
    if spellings(composites, "name", subject):
        yield Paragraph("Its debug info lies on no cycle.")


def _copies(scope: Scope, subject: str) -> _Blocks:
    rows = _named(scope, "mlir_copies", subject)
    if rows is not None:
        rows = rows.with_columns(LOCATION, most_in_one="copies")
        fold = replace(mlir.COPIES, name="copies", rows=lambda _: rows, examples=["cycle"])
        yield scope.ranking(fold, "Copies that the import makes", ["copies"])


def _tbaa(scope: Scope, subject: str) -> _Blocks:
    rows = _named(scope, "tbaa_types", subject)
    if rows is None:
        return
    row = _first(scope, rows, pl.col("accesses"), "name", "module", "type_id").row(0, named=True)
    title = f"{quantity(row['name'], 'name')}, in {row['module']}"
    yield from tbaa_tree(scope, row["module_id"], row["type_id"], title)
    if names := spellings(scope.fold(tbaa.CONFLICTS), "name", subject):
        yield tbaa.conflicts(scope, pl.col("name").is_in(names))


def _spirv(scope: Scope, subject: str) -> _Blocks:
    rows = _named(scope, "spirv_types", subject, "text")
    if rows is None:
        yield from _not_lowered(scope, subject)
        return
    yield replace(
        _variants(scope, "spirv_outcomes", "Outcomes", rows, "text", "outcome", "problem"),
        units={"text": "name"},
    )
    order = (rank("outcome", spirv.WORST_FIRST), "text", "module", "type_id")
    row = _first(scope, rows, *order).row(0, named=True)
    explanation = explain_type(scope.run.table, row["module_id"], row["type_id"])
    yield Paragraph(f"In {row['module']}:")
    yield Verbatim([demangled(line) for line in explanation.lines])
    if explanation.assembly is not None:
        yield Verbatim(explanation.assembly.splitlines())


def _not_lowered(scope: Scope, subject: str) -> _Blocks:
    has_types = "types" not in scope.run.manifest.omitted_tables
    if has_types and spellings(scope.table("types"), "name", subject):
        yield Paragraph(UNUSED)


def _findings(scope: Scope, subject: str) -> _Blocks:
    if names := spellings(scope.fold(findings.CAUSES), "subject", subject):
        ranking = findings.by_cause(scope, "About it")
        yield replace(ranking, rows=ranking.rows.filter(pl.col("subject").is_in(names)))

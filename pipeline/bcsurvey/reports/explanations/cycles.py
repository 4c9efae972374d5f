"""A type's cycle."""

from typing import Any

import polars as pl

from bcsurvey.analyses.recursion.spec import CAUSES
from bcsurvey.queries.columns import LOCATION, rank
from bcsurvey.reports.blocks import Paragraph, Table
from bcsurvey.reports.cycles import cycle_drawing, cycle_steps
from bcsurvey.reports.explanations.lookup import Blocks, first, named, variants
from bcsurvey.reports.explanations.spellings import spellings
from bcsurvey.reports.scope import Scope
from bcsurvey.text.quantities import quantity


def cycle_of(scope: Scope, subject: str) -> Blocks:
    rows = named(scope, "recursive_types", subject)
    if rows is None:
        yield from _no_recursion(scope, subject)
        return
    rows = rows.with_columns(LOCATION)
    yield variants(scope, "definitions", "Definitions", rows, "name", "location", "cause")
    order = (pl.col("cycle_id").is_not_null(), rank("cause", list(CAUSES)))
    shown = first(scope, rows, *order, "graph", "name", "module", "node_id")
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


def _no_recursion(scope: Scope, subject: str) -> Blocks:
    if "graphs" not in scope.analyses:
        return
    composites = scope.table("metadata_nodes").filter(kind="DICompositeType")
    if spellings(composites, "name", subject):
        yield Paragraph("Its debug info lies on no cycle.")

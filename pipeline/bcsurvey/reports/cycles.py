"""Shows a stored cycle as a table or a drawing."""

import polars as pl

from bcsurvey.queries.columns import LOCATION
from bcsurvey.queries.folds import Tables
from bcsurvey.reports.blocks import Box, Drawing, Edge
from bcsurvey.text.names import short_name, short_path

_MOST_DRAWN = 12
_NAME_WIDTH = 44
_PATH_WIDTH = 30


def cycle_steps(tables: Tables, cycles: pl.DataFrame) -> list[pl.DataFrame]:
    """The steps of each `module_id` and `cycle_id`, in one pass over the run."""
    keys = ["module_id", "cycle_id"]
    steps = (
        tables("cycle_steps")
        .filter(pl.col("module_id").is_in(cycles["module_id"].to_list()))
        .join(cycles.lazy().select(keys), on=keys, how="semi")
        .sort("step")
        .collect()
    )
    return [
        steps.filter(pl.col("module_id") == module, pl.col("cycle_id").eq_missing(cycle)).select(
            pl.col("kind").str.strip_prefix("DW_TAG_"), "name", LOCATION, then="field"
        )
        for module, cycle in cycles.select(keys).rows()
    ]


def cycle_drawing(title: str, steps: pl.DataFrame) -> Drawing:
    shown = steps if steps.height <= _MOST_DRAWN else steps.head(_MOST_DRAWN - 1)
    nodes = [_node(kind, name, location) for kind, name, location, _ in shown.rows()]
    fields = shown["then"].to_list()
    if shown.height < steps.height:
        nodes.append(Box([f"[{steps.height - shown.height:,} more]"]))
        fields.append(steps["then"][-1])
    edges = [Edge(n, (n + 1) % len(nodes), field or "") for n, field in enumerate(fields)]
    return Drawing(title, nodes, edges, "cycle")


def _node(kind: str, name: str | None, location: str | None) -> Box:
    lines = [short_name(name, _NAME_WIDTH), kind] if name else [kind]
    if location:
        lines[-1] += f", {short_path(location, _PATH_WIDTH)}"
    return Box(lines)

"""A module's TBAA type nodes, as a table and a drawing."""

from collections import defaultdict
from typing import Any

import polars as pl

from bcsurvey.reports.blocks import Block, Box, Drawing, Edge, Table
from bcsurvey.reports.scope import Scope
from bcsurvey.text.names import short_name

_MOST_NODES = 40
_MOST_FIELDS = 8
_NAME_WIDTH = 32

_Row = dict[str, Any]


def tbaa_tree(scope: Scope, module_id: int, type_id: int | None, title: str) -> list[Block]:
    """What one type leads to; for None, what the module's most accessed types lead to."""
    own = pl.col("module_id") == module_id
    rows = scope.run.table("tbaa_types").filter(own).sort(-pl.col("accesses"), "type_id")
    types = {row["type_id"]: row for row in rows.collect().to_dicts()}
    if not types:
        return []
    fields = defaultdict(list)
    targets = defaultdict(list)
    stored = scope.run.table("tbaa_fields").filter(own).sort("position").collect()
    for owner, offset, target in stored["type_id", "offset", "field_type_id"].rows():
        if target in types:
            fields[owner].append(f"{offset}: {_name(types[target])}")
            targets[owner].append(target)
    for node, row in types.items():
        if not fields[node] and row["parent_id"] in types:
            targets[node].append(row["parent_id"])

    places: dict[int, int] = {}
    pending = list(reversed(types)) if type_id is None else [type_id]
    while pending and len(places) < _MOST_NODES:
        if (node := pending.pop()) not in places:
            places[node] = len(places)
            pending += reversed(targets[node])
    is_cut = any(node not in places for node in pending)
    title = f"TBAA tree of {title}" + (f", its first {_MOST_NODES} nodes" if is_cut else "")

    # Depth falls along every edge but those of a cycle, which only invalid TBAA has.
    edges = [
        Edge(place, places[target])
        for node, place in places.items()
        for target in dict.fromkeys(targets[node])
        if target in places and (types[target]["depth"] or 0) < (types[node]["depth"] or 0)
    ]
    listing = [
        {
            **{name: types[node][name] for name in ("name", "kind", "size", "size_basis")},
            "parent": types.get(types[node]["parent_id"], {}).get("name"),
            "fields": ", ".join(fields[node]),
        }
        for node in places
    ]
    return [
        Table("tbaa_tree", title, pl.DataFrame(listing), {"name": "name", "parent": "name"}),
        Drawing(title, [_node(types[node], fields[node]) for node in places], edges, "tree"),
    ]


def _name(row: _Row) -> str:
    return short_name(row["name"] or "", _NAME_WIDTH)


def _node(row: _Row, fields: list[str]) -> Box:
    if len(fields) > _MOST_FIELDS:
        fields = [*fields[: _MOST_FIELDS - 1], f"[{len(fields) - _MOST_FIELDS + 1:,} more]"]
    return Box([_name(row), *fields])

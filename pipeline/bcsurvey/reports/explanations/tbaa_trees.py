"""A module's TBAA type nodes, as a table and a drawing."""

from collections import defaultdict
from typing import Any

import polars as pl

from bcsurvey.reports.document import Block, Drawing, Edge, Node, Table
from bcsurvey.reports.names import short_name
from bcsurvey.reports.scope import Scope

_MOST_NODES = 40
_MOST_OFFSETS = 3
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
    stored = scope.run.table("tbaa_fields").filter(own).sort("position").collect()
    for owner, offset, target in stored["type_id", "offset", "field_type_id"].rows():
        if target in types:
            fields[owner].append((offset, target))

    def targets(node: int) -> dict[int, list[int]]:
        """The nodes that it refers to, each with its offsets. A parent has none."""
        found: dict[int, list[int]] = defaultdict(list)
        for offset, target in fields[node]:
            found[target].append(offset)
        parent = types[node]["parent_id"]
        return found or ({parent: []} if parent in types else {})

    places: dict[int, int] = {}
    pending = list(reversed(types)) if type_id is None else [type_id]
    while pending and len(places) < _MOST_NODES:
        if (node := pending.pop()) not in places:
            places[node] = len(places)
            pending += reversed(targets(node))
    is_cut = any(node not in places for node in pending)
    title = f"TBAA tree of {title}" + (f", its first {_MOST_NODES} nodes" if is_cut else "")

    # Depth falls along every edge but those of a cycle, which only invalid TBAA has.
    edges = [
        Edge(place, places[target], _offsets(offsets))
        for node, place in places.items()
        for target, offsets in targets(node).items()
        if target in places and (types[target]["depth"] or 0) < (types[node]["depth"] or 0)
    ]
    listing = [
        {
            **{name: types[node][name] for name in ("name", "kind", "size", "size_basis")},
            "parent": types.get(types[node]["parent_id"], {}).get("name"),
            "fields": ", ".join(f"{at}: {_name(types[field])}" for at, field in fields[node]),
        }
        for node in places
    ]
    return [
        Table("tbaa_tree", title, pl.DataFrame(listing), {"name": "name", "parent": "name"}),
        Drawing(title, [Node([_name(types[node])]) for node in places], edges, "tree"),
    ]


def _name(row: _Row) -> str:
    return short_name(row["name"] or "(unnamed)", _NAME_WIDTH)


def _offsets(offsets: list[int]) -> str:
    more = ", ..." if len(offsets) > _MOST_OFFSETS else ""
    return ", ".join(map(str, offsets[:_MOST_OFFSETS])) + more

"""The nodes and edges of one batch."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from bcsurvey.analyses.context import Context
from bcsurvey.analyses.graphs import spec
from bcsurvey.analyses.graphs.columns import Columns, Edges, Nodes, Types, lay_out
from bcsurvey.bitcode.keep import Keep
from bcsurvey.bitcode.kinds import Opcode
from bcsurvey.bitcode.labels import field_labels, kind_labels, tag_labels, type_kind_labels
from bcsurvey.bitcode.strings import LONGEST_REPEATED, string_column
from bcsurvey.graph.adjacency import Graph
from bcsurvey.schema import Rows, labels, nullable

KEEPS = Keep.GRAPH | Keep.INSTRUCTIONS

_CARRIERS = (*(opcode.name.lower() for opcode in Opcode), "function", "variable")


def analyse(context: Context) -> Iterator[Rows]:
    columns = Columns(batch=context.batch)
    lay_out(columns)
    yield _nodes(context, columns.nodes, columns.node_counts.array)
    yield from _edges(context, columns)
    yield _named_metadata(context)
    yield _attachments(context, columns.attachments.array)
    yield _types(context, columns.types)


def _nodes(context: Context, nodes: Nodes, counts: npt.NDArray[Any]) -> Rows:
    numbers = ("file_id", "line", "size", "offset", "flags")
    return spec.METADATA_NODES.rows(
        module_id=context.module_ids.repeat(counts),
        node_id=pa.array(nodes.node_id.array),
        kind=kind_labels(nodes.kind.array),
        distinct=pa.array(nodes.distinct.array),
        tag=tag_labels(nodes.tag.array),
        name=string_column(context.batch, nodes.name.array, LONGEST_REPEATED),
        **{name: nullable(getattr(nodes, name).array) for name in numbers},
    )


def _edges(context: Context, columns: Columns) -> Iterator[Rows]:
    def common(edges: Edges, graph: Graph, vector: str) -> dict[str, Any]:
        ends = graph.offsets.array[context.batch.modules.array[f"{vector}_end"]]
        return {
            "module_id": context.module_ids.repeat(np.diff(ends, prepend=0)),
            **{name: pa.array(getattr(edges, name).array) for name in ("src", "dst", "position")},
        }

    yield spec.METADATA_EDGES.rows(
        **common(columns.metadata_edges, context.batch.metadata_graph, "metadata"),
        field=field_labels(columns.metadata_edges.field.array),
    )
    yield spec.TYPE_EDGES.rows(**common(columns.type_edges, context.batch.type_graph, "types"))


def _named_metadata(context: Context) -> Rows:
    named = context.batch.named.array
    modules = np.arange(len(context.module_ids)).repeat(context.sizes("named"))
    return spec.NAMED_METADATA.rows(
        module_id=context.module_ids[modules],
        name=string_column(context.batch, named["name"], LONGEST_REPEATED),
        node_id=context.local_ids(named["node"], modules, "metadata_begin"),
    )


def _attachments(context: Context, groups: npt.NDArray[Any]) -> Rows:
    return spec.ATTACHMENTS.rows(
        module_id=context.module_ids[groups["module"]],
        kind=string_column(context.batch, groups["name"], LONGEST_REPEATED),
        node_id=context.local_ids(groups["node"], groups["module"], "metadata_begin"),
        opcode=labels(groups["opcode"], _CARRIERS),
        type_id=context.local_ids(groups["type"], groups["module"], "types_begin"),
        count=groups["count"],
    )


def _types(context: Context, types: Types) -> Rows:
    return spec.TYPES.rows(
        module_id=context.module_ids.repeat(context.sizes("types")),
        type_id=pa.array(types.type_id.array),
        kind=type_kind_labels(types.kind.array),
        name=string_column(context.batch, types.name.array),
        size=nullable(types.size.array),
    )

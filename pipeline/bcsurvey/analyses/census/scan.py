"""The tables that hold what was read of one batch."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import xxhash

from bcsurvey.analyses.census import spec
from bcsurvey.analyses.census.columns import Columns, Edges, Nodes, lay_out
from bcsurvey.analyses.census.counts import Counts, count_modules
from bcsurvey.analyses.context import Context
from bcsurvey.analyses.shared import Finding, finding_rows
from bcsurvey.bitcode.dwarf import language_name
from bcsurvey.bitcode.kinds import Opcode, TypeKind
from bcsurvey.bitcode.labels import field_labels, kind_labels, tag_labels, type_kind_labels
from bcsurvey.bitcode.strings import string_column
from bcsurvey.graph.adjacency import Graph
from bcsurvey.kernels import Vector
from bcsurvey.schema import Rows, labels, nullable

_CARRIERS = (*(opcode.name.lower() for opcode in Opcode), "function", "variable")
_IS_SIZED = np.isin(
    np.arange(256),
    [TypeKind.INTEGER, TypeKind.ARRAY, TypeKind.VECTOR, TypeKind.POINTER, TypeKind.TYPED_POINTER],
)


def analyse(context: Context) -> Iterator[Rows]:
    counts: Vector[Counts] = Vector(Counts)
    count_modules(context.batch, counts)
    yield _modules(context, counts.array)
    yield finding_rows(list(_findings(context)))
    if context.wants_graphs:
        columns = Columns(batch=context.batch)
        lay_out(columns, int(counts.array["nodes"].sum()))
        yield _nodes(context, columns.nodes, counts.array["nodes"])
        yield from _edges(context, columns)
        yield _named_metadata(context)
        yield _attachments(context, columns.attachments.array)
        yield _types(context)


def _modules(context: Context, counts: npt.NDArray[Any]) -> Rows:
    batch, sources, modules = context.batch, context.sources, context.batch.modules.array
    languages = zip(sources, counts["language"].tolist(), strict=True)

    def debug(figure: npt.NDArray[Any]) -> Any:
        return np.ma.masked_array(figure, context.lost_debug_info)

    return spec.MODULES.rows(
        module_id=context.module_ids,
        source=[source.source for source in sources],
        key=[source.key for source in sources],
        content_hash=[xxhash.xxh3_128_hexdigest(source.data) for source in sources],
        # Whatever first wrote a text module, it was our own LLVM that made the bitcode.
        producer=string_column(batch, np.where(modules["from_text"], -1, modules["producer"])),
        compiler=string_column(batch, counts["compiler"]),
        triple=string_column(batch, modules["triple"]),
        source_filename=string_column(batch, modules["source_filename"]),
        language=[source.language or language_name(code) for source, code in languages],
        package=[source.package for source in sources],
        size_bytes=[len(source.data) for source in sources],
        functions=counts["functions"],
        instructions=_sizes(context, "instructions"),
        debug_records=debug(_sizes(context, "records")),
        debug_locations=debug(counts["debug_locations"]),
        nodes=debug(counts["nodes"]),
        debug_nodes=debug(counts["debug_nodes"]),
        types=_sizes(context, "types"),
        unknown_records=modules["unknown_records"],
        has_summary=modules["has_summary"],
        from_text=modules["from_text"],
    )


def _findings(context: Context) -> Iterator[Finding]:
    unknown = context.batch.modules.array["unknown_records"]
    for row in unknown.nonzero()[0].tolist():
        message = f"{unknown[row]} records have codes that this version does not know"
        yield Finding(context.module_ids[row], spec.UNKNOWN_RECORDS, "unknown records", message)
    for row in context.lost_debug_info.nonzero()[0].tolist():
        message = f"LLVM said: {context.sources[row].dropped_debug_info}"
        yield Finding(context.module_ids[row], spec.DEBUG_INFO_DROPPED, "debug info", message)


def _sizes(context: Context, vector: str) -> Any:
    """How many rows each module has in one of the batch's vectors."""
    modules = context.batch.modules.array
    return modules[f"{vector}_end"] - modules[f"{vector}_begin"]


def _nodes(context: Context, nodes: Nodes, counts: npt.NDArray[Any]) -> Rows:
    numbers = ("file_id", "line", "size", "offset", "flags")
    return spec.METADATA_NODES.rows(
        module_id=context.module_ids.repeat(counts),
        node_id=pa.array(nodes.node_id.array),
        kind=kind_labels(nodes.kind.array),
        distinct=pa.array(nodes.distinct.array),
        tag=tag_labels(nodes.tag.array),
        name=string_column(context.batch, nodes.name.array),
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
    modules = np.arange(len(context.module_ids)).repeat(_sizes(context, "named"))
    return spec.NAMED_METADATA.rows(
        module_id=context.module_ids[modules],
        name=string_column(context.batch, named["name"]),
        node_id=context.local_ids(named["node"], modules, "metadata_begin"),
    )


def _attachments(context: Context, groups: npt.NDArray[Any]) -> Rows:
    return spec.ATTACHMENTS.rows(
        module_id=context.module_ids[groups["module"]],
        kind=string_column(context.batch, groups["name"]),
        node_id=context.local_ids(groups["node"], groups["module"], "metadata_begin"),
        opcode=labels(groups["opcode"], _CARRIERS),
        type_id=context.local_ids(groups["type"], groups["module"], "types_begin"),
        count=groups["count"],
    )


def _types(context: Context) -> Rows:
    types, counts = context.batch.types.array, _sizes(context, "types")
    begins = context.batch.modules.array["types_begin"]
    return spec.TYPES.rows(
        module_id=context.module_ids.repeat(counts),
        type_id=np.arange(len(types), dtype=np.int32) - begins.repeat(counts),
        kind=type_kind_labels(types["kind"]),
        name=string_column(context.batch, types["name"]),
        size=nullable(np.where(_IS_SIZED.take(types["kind"]), types["size"], -1)),
    )

"""Lays out a batch's graphs as the columns of their tables, with ids counted from each module.

A module's nodes and types are grouped by kind, and its edges by field. Nulls and labels then
come in runs, which halves the time that they take to build and to write.
"""

import numpy as np

from bcsurvey.analyses.graphs import buckets
from bcsurvey.bitcode.access import (
    element,
    integer,
    is_integer,
    is_node,
    is_reference_at,
    name_of,
    position_of,
    reference,
    scalar,
    scalar_at,
)
from bcsurvey.bitcode.batch import Attachment, Batch, Module
from bcsurvey.bitcode.kinds import Field, GlobalKind, Kind, Opcode, TypeKind
from bcsurvey.bitcode.layouts import ABSENT
from bcsurvey.kernels import (
    I8,
    I32,
    I64,
    NONE,
    U8,
    U16,
    Row,
    Struct,
    Vector,
    entry,
    inlined,
    kernel,
)
from bcsurvey.kernels.hashing import IntMap, map_clear, map_setdefault, mix

ON_FUNCTION, ON_VARIABLE = len(Opcode), len(Opcode) + 1
_ACCESSES = (Opcode.LOAD, Opcode.STORE, Opcode.CMPXCHG, Opcode.ATOMICRMW, Opcode.VA_ARG)
_LOOKAHEAD = 12
_KINDS, _TYPE_KINDS, _FIELDS = max(Kind) + 1, max(TypeKind) + 1, len(Field)
_SIZED = TypeKind.INTEGER, TypeKind.ARRAY, TypeKind.VECTOR, TypeKind.POINTER, TypeKind.TYPED_POINTER
_UNLESS_SIZED = np.where(np.isin(np.arange(_TYPE_KINDS), _SIZED), 0, NONE)


class Nodes(Struct):
    """NONE stands for null."""

    node_id: Vector[I32]
    kind: Vector[U8]
    distinct: Vector[bool]
    tag: Vector[U16]
    name: Vector[I32]
    file_id: Vector[I32]
    line: Vector[I32]
    size: Vector[I64]
    offset: Vector[I64]
    flags: Vector[I32]


class Types(Struct):
    type_id: Vector[I32]
    kind: Vector[U8]
    name: Vector[I32]
    size: Vector[I64]


class Edges(Struct):
    src: Vector[I32]
    dst: Vector[I32]
    position: Vector[I32]
    field: Vector[I8]  # Only metadata has these.


class AttachmentGroup(Row):
    module: I32
    name: I32
    node: I32
    type: I32
    count: I64
    opcode: U8


class Columns(Struct):
    batch: Batch
    nodes: Nodes
    node_counts: Vector[I64]  # By module.
    metadata_edges: Edges
    types: Types
    type_edges: Edges
    attachments: Vector[AttachmentGroup]
    groups: IntMap
    buckets: buckets.Buckets
    by_kind: Vector[I32]  # The current module's metadata.


@entry
def lay_out(columns: Columns) -> None:
    batch = columns.batch
    _resize_nodes(columns.nodes, len(batch.metadata))
    _resize_types(columns.types, len(batch.types))
    _resize_edges(columns.metadata_edges, len(batch.edge_sources))
    _resize_edges(columns.type_edges, len(batch.type_edge_sources))
    row = 0
    for index in range(len(batch.modules)):
        module = batch.modules[index]
        end = _add_nodes(columns, module, row)
        columns.node_counts.append(end - row)
        row = end
        _add_metadata_edges(columns, module)
        _add_types(columns, module)
        _add_type_edges(batch, columns.type_edges, module)
        _add_attachments(columns, index)
    _resize_nodes(columns.nodes, row)


@kernel
def _resize_nodes(nodes: Nodes, size: int) -> None:
    nodes.node_id.resize(size)
    nodes.kind.resize(size)
    nodes.distinct.resize(size)
    nodes.tag.resize(size)
    nodes.name.resize(size)
    nodes.file_id.resize(size)
    nodes.line.resize(size)
    nodes.size.resize(size)
    nodes.offset.resize(size)
    nodes.flags.resize(size)


@kernel
def _resize_types(types: Types, size: int) -> None:
    types.type_id.resize(size)
    types.kind.resize(size)
    types.name.resize(size)
    types.size.resize(size)


@kernel
def _resize_edges(edges: Edges, size: int) -> None:
    edges.src.resize(size)
    edges.dst.resize(size)
    edges.position.resize(size)
    edges.field.resize(size)


@kernel
def _add_nodes(columns: Columns, module: Module, row: int) -> int:
    """Gives the row after them."""
    batch, begin, end = columns.batch, module.metadata_begin, module.metadata_end
    buckets.clear(columns.buckets, _KINDS)
    for item in range(begin, end):
        buckets.count(columns.buckets, batch.metadata[item].kind)
    buckets.lay_from(columns.buckets, 0)
    first_node = columns.buckets[Kind.TUPLE]
    columns.by_kind.resize(end - begin)
    for item in range(begin, end):
        columns.by_kind[buckets.place(columns.buckets, batch.metadata[item].kind)] = item
    for place in range(first_node, end - begin):
        coming = batch.metadata[columns.by_kind[min(place + _LOOKAHEAD, end - begin - 1)]]
        batch.operands.prefetch(coming.first)
        batch.operands.prefetch(coming.first + coming.count)
        _add_node(batch, columns.nodes, row, columns.by_kind[place], begin)
        row += 1
    return row


@inlined
def _add_node(batch: Batch, nodes: Nodes, row: int, node: int, begin: int) -> None:
    kind, file = batch.metadata[node].kind, reference(batch, node, Field.FILE)
    nodes.node_id[row] = node - begin
    nodes.kind[row] = kind
    nodes.distinct[row] = batch.metadata[node].is_distinct
    nodes.tag[row] = scalar(batch, node, Field.TAG)
    nodes.name[row] = name_of(batch, node)
    nodes.file_id[row] = file - begin if is_node(batch, file) else NONE
    nodes.line[row] = _number(batch, node, Field.LINE)
    nodes.size[row] = _number(batch, node, Field.SIZE)
    nodes.offset[row] = _number(batch, node, Field.OFFSET)
    # A unit's `flags` are a command line.
    nodes.flags[row] = NONE if kind == Kind.COMPILE_UNIT else _number(batch, node, Field.FLAGS)


@inlined
def _number(batch: Batch, node: int, field: int) -> int:
    """As `scalar`, but NONE where the record has no such field or it is no constant."""
    position = position_of(batch, node, field)
    if position == ABSENT:
        return NONE
    if not is_reference_at(batch, node, position):
        return scalar_at(batch, node, position)
    item = element(batch, node, position)
    return integer(batch, item) if item == NONE or is_integer(batch, item) else NONE


@kernel
def _add_metadata_edges(columns: Columns, module: Module) -> None:
    batch, edges, begin = columns.batch, columns.metadata_edges, module.metadata_begin
    first, end = (
        batch.metadata_graph.offsets[begin],
        batch.metadata_graph.offsets[module.metadata_end],
    )
    buckets.clear(columns.buckets, _FIELDS)
    for edge in range(first, end):
        buckets.count(columns.buckets, batch.edge_fields[edge])
    buckets.lay_from(columns.buckets, first)
    for edge in range(first, end):
        field = batch.edge_fields[edge]
        row = buckets.place(columns.buckets, field)
        edges.src[row] = batch.edge_sources[edge] - begin
        edges.dst[row] = batch.metadata_graph.targets[edge] - begin
        edges.position[row] = batch.edge_positions[edge]
        edges.field[row] = field


@kernel
def _add_types(columns: Columns, module: Module) -> None:
    batch, types, begin = columns.batch, columns.types, module.types_begin
    buckets.clear(columns.buckets, _TYPE_KINDS)
    for type_id in range(begin, module.types_end):
        buckets.count(columns.buckets, batch.types[type_id].kind)
    buckets.lay_from(columns.buckets, begin)
    for type_id in range(begin, module.types_end):
        read = batch.types[type_id]
        row = buckets.place(columns.buckets, read.kind)
        types.type_id[row] = type_id - begin
        types.kind[row] = read.kind
        types.name[row] = read.name
        types.size[row] = read.size | _UNLESS_SIZED[read.kind]


@kernel
def _add_type_edges(batch: Batch, edges: Edges, module: Module) -> None:
    graph, begin = batch.type_graph, module.types_begin
    for edge in range(graph.offsets[begin], graph.offsets[module.types_end]):
        source = batch.type_edge_sources[edge]
        edges.src[edge] = source - begin
        edges.dst[edge] = graph.targets[edge] - begin
        edges.position[edge] = edge - graph.offsets[source]


@kernel
def _add_attachments(columns: Columns, module: int) -> None:
    batch, end = columns.batch, columns.batch.modules[module].attachments_end
    map_clear(columns.groups)
    for place in range(batch.modules[module].attachments_begin, end):
        batch.instructions.prefetch(batch.attachments[min(place + _LOOKAHEAD, end - 1)].instruction)
        _count_attachment(columns, module, batch.attachments[place])


@inlined
def _count_attachment(columns: Columns, module: int, attachment: Attachment) -> None:
    batch, accessed = columns.batch, NONE
    if attachment.instruction == NONE:
        is_function = batch.globals[attachment.owner].kind == GlobalKind.FUNCTION
        opcode = ON_FUNCTION if is_function else ON_VARIABLE
    else:
        opcode = batch.instructions[attachment.instruction].opcode
        if opcode in _ACCESSES:
            accessed = batch.instructions[attachment.instruction].operand_type
    key = mix(mix(0, attachment.name << 32 | attachment.node), accessed << 8 | opcode)
    row = map_setdefault(columns.groups, key, len(columns.attachments))
    if row == len(columns.attachments):
        group = columns.attachments.push()
        group.module, group.name, group.node = module, attachment.name, attachment.node
        group.opcode, group.type = opcode, accessed
    columns.attachments[row].count += 1

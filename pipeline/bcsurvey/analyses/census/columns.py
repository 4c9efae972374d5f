"""Lays out a batch's graphs as the columns of their tables, with ids counted from each module."""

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
from bcsurvey.bitcode.batch import Attachment, Batch
from bcsurvey.bitcode.kinds import Field, GlobalKind, Kind, Opcode
from bcsurvey.bitcode.layouts import ABSENT
from bcsurvey.graph.adjacency import Graph
from bcsurvey.kernels import I32, I64, NONE, U8, U16, Row, Struct, Vector, entry, inlined, kernel
from bcsurvey.kernels.hashing import IntMap, map_clear, map_setdefault, mix

ON_FUNCTION, ON_VARIABLE = len(Opcode), len(Opcode) + 1
_ACCESSES = (Opcode.LOAD, Opcode.STORE, Opcode.CMPXCHG, Opcode.ATOMICRMW, Opcode.VA_ARG)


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


class Edges(Struct):
    src: Vector[I32]
    dst: Vector[I32]
    ends: Vector[I32]  # Of each module's.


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
    metadata_edges: Edges
    type_edges: Edges
    attachments: Vector[AttachmentGroup]
    groups: IntMap


@entry
def lay_out(columns: Columns) -> None:
    batch = columns.batch
    for index in range(len(batch.modules)):
        module = batch.modules[index]
        for node in range(module.metadata_begin, module.metadata_end):
            if batch.metadata[node].kind >= Kind.TUPLE:
                _add_node(batch, columns.nodes, node, module.metadata_begin)
        _add_edges(
            batch.metadata_graph,
            batch.edge_sources,
            columns.metadata_edges,
            module.metadata_begin,
            module.metadata_end,
        )
        _add_edges(
            batch.type_graph,
            batch.type_edge_sources,
            columns.type_edges,
            module.types_begin,
            module.types_end,
        )
        map_clear(columns.groups)
        for place in range(module.attachments_begin, module.attachments_end):
            _count_attachment(columns, index, batch.attachments[place])


@inlined
def _add_node(batch: Batch, nodes: Nodes, node: int, begin: int) -> None:
    file = reference(batch, node, Field.FILE)
    nodes.node_id.append(node - begin)
    nodes.kind.append(batch.metadata[node].kind)
    nodes.distinct.append(batch.metadata[node].is_distinct)
    nodes.tag.append(scalar(batch, node, Field.TAG))
    nodes.name.append(name_of(batch, node))
    nodes.file_id.append(file - begin if is_node(batch, file) else NONE)
    nodes.line.append(_number(batch, node, Field.LINE))
    nodes.size.append(_number(batch, node, Field.SIZE))
    nodes.offset.append(_number(batch, node, Field.OFFSET))
    is_unit = batch.metadata[node].kind == Kind.COMPILE_UNIT  # Its `flags` are a command line.
    nodes.flags.append(NONE if is_unit else _number(batch, node, Field.FLAGS))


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
def _add_edges(graph: Graph, sources: Vector[I32], edges: Edges, begin: int, end: int) -> None:
    edges.src.resize(len(graph.targets))
    edges.dst.resize(len(graph.targets))
    for edge in range(graph.offsets[begin], graph.offsets[end]):
        edges.src[edge] = sources[edge] - begin
        edges.dst[edge] = graph.targets[edge] - begin
    edges.ends.append(graph.offsets[end])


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

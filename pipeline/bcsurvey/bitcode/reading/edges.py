"""Builds a module's metadata graph, once all its nodes are known."""

from bcsurvey.bitcode.access import element, kind_of, length, reference
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import Field, Kind
from bcsurvey.bitcode.layouts import FIELD_AT, POSITION_OF, WIDTH
from bcsurvey.bitcode.reading.state import State, current_module
from bcsurvey.kernels import NONE, inlined, kernel
from bcsurvey.kernels.hashing import map_clear, map_get, map_put

_TYPE_FIELDS = (
    Field.SCOPE,
    Field.BASE_TYPE,
    Field.TYPE,
    Field.EXTRA_DATA,
    Field.VTABLE_HOLDER,
    Field.CONTAINING_TYPE,
    Field.ENTITY,
)


@kernel
def add_edges(state: State) -> None:
    batch, offsets = state.batch, state.batch.metadata_graph.offsets
    begin, edge = current_module(state).metadata_begin, len(batch.edge_fields)
    _resize_edges(batch, edge + len(state.references))
    offsets.resize(len(batch.metadata) + 1)
    for item in range(begin, len(batch.metadata)):
        offsets[item + 1] = 0
    for index in range(len(state.references)):
        edge = _add_edge(batch, state.references[index], edge)
    _resize_edges(batch, edge)
    end = offsets[begin]
    for item in range(begin, len(batch.metadata)):  # What has no references ends where it begins.
        offsets[item + 1] = end = max(end, offsets[item + 1])


@inlined
def _add_edge(batch: Batch, operand: int, edge: int) -> int:
    """Writes an edge, and keeps it if it leads to a node: a branch would be mispredicted."""
    node, position = operand >> 32, operand & 0xFFFFFFFF
    target = element(batch, node, position)
    batch.metadata_graph.targets[edge] = target
    batch.edge_sources[edge] = node
    batch.edge_fields[edge] = FIELD_AT[batch.metadata[node].layout, min(position, WIDTH - 1)]
    batch.edge_positions[edge] = position
    edge += batch.metadata[target].kind >= Kind.TUPLE
    batch.metadata_graph.offsets[node + 1] = edge
    return edge


@kernel
def _resize_edges(batch: Batch, size: int) -> None:
    batch.metadata_graph.targets.resize(size)
    batch.edge_sources.resize(size)
    batch.edge_fields.resize(size)
    batch.edge_positions.resize(size)


@kernel
def resolve_type_identifiers(state: State) -> None:
    """Before LLVM 3.9, a string that is a composite's `identifier` can stand for the composite."""
    batch, begin = state.batch, current_module(state).metadata_begin
    map_clear(state.identified_types)
    for node in range(begin, len(batch.metadata)):
        identifier = reference(batch, node, Field.IDENTIFIER)
        if identifier != NONE:
            map_put(state.identified_types, identifier, node)
    for node in range(begin, len(batch.metadata)):
        for field in _TYPE_FIELDS:
            if reference(batch, node, field) != NONE:
                _resolve(state, node, POSITION_OF[batch.metadata[node].layout, field])
        types = reference(batch, node, Field.TYPES)
        # Many subroutine types may share one list.
        if types != NONE and map_get(state.identified_types, ~types) == NONE:
            map_put(state.identified_types, ~types, types)
            for position in range(length(batch, types)):
                _resolve(state, types, position)


@kernel
def _resolve(state: State, node: int, position: int) -> None:
    slot = state.batch.metadata[node].first + position
    if kind_of(state.batch, state.batch.operands[slot]) == Kind.STRING:
        composite = map_get(state.identified_types, state.batch.operands[slot])
        if composite != NONE:
            state.batch.operands[slot] = composite

"""Builds a module's metadata graph, once all its nodes are known."""

from bcsurvey.bitcode.access import is_node, kind_of, length, reference
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import Field, Kind
from bcsurvey.bitcode.layouts import FIELD_AT, POSITION_OF, ROLE_AT, WIDTH, Role
from bcsurvey.bitcode.state import State, current_module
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
    if state.has_type_identifiers:
        _resolve_type_identifiers(state)
    batch = state.batch
    for node in range(current_module(state).metadata_begin, len(batch.metadata)):
        _add_edges_of(batch, node)
        batch.metadata_graph.offsets.append(len(batch.metadata_graph.targets))


@inlined
def _add_edges_of(batch: Batch, node: int) -> None:
    row = batch.metadata[node]
    for position in range(row.count):
        column = position if position < WIDTH else WIDTH - 1
        target = batch.operands[row.first + position]
        if ROLE_AT[row.layout, column] >= Role.REFERENCE and is_node(batch, target):
            batch.metadata_graph.targets.append(target)
            batch.edge_fields.append(FIELD_AT[row.layout, column])
            batch.edge_positions.append(position)


@kernel
def _resolve_type_identifiers(state: State) -> None:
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

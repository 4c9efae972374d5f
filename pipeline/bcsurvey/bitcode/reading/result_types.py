"""Works out the types of an instruction. A store names none, so every value's must be known.

Each gives the type of the result and the `operand_type`; either is NONE where there is none.
"""

from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.codes import FunctionCode
from bcsurvey.bitcode.forms import Role
from bcsurvey.bitcode.kinds import Opcode, TypeKind, ValueKind
from bcsurvey.bitcode.reading.state import State
from bcsurvey.bitcode.reading.type_table import derived_type, pointer_to, shaped_like, type_kind
from bcsurvey.kernels import NONE, inlined, kernel

_ALLOCA_HAS_EXPLICIT_TYPE = 1 << 6
_ALLOCA_WITH_ADDRESS_SPACE = 5
_CMPXCHG_WITH_WEAK = 8


@inlined
def types_of(state: State, opcode: int) -> tuple[int, int]:
    """For any instruction but a call, once its operands are taken."""
    named, types = state.taken.type, state.taken.value_types
    if opcode == Opcode.LOAD:
        loaded = named if named != NONE else sub_type(state.batch, types[0], 0)
        return loaded, loaded
    if opcode == Opcode.STORE:
        return NONE, _stored_type(state)
    if opcode == Opcode.GETELEMENTPTR:
        return (types[0], named) if state.has_plain_pointers else _follow_indices(state)
    if opcode == Opcode.ALLOCA:
        return _alloca(state)
    if opcode <= Opcode.CALLBR and opcode != Opcode.CATCHSWITCH:
        return NONE, types[0] if len(types) else named
    if opcode in (Opcode.PHI, Opcode.LANDINGPAD, Opcode.FENCE):
        return named, NONE
    if opcode == Opcode.CAST:
        return named, types[0]
    if opcode == Opcode.COMPARE:
        return shaped_like(state, types[0], state.boolean), types[0]
    return (types[0], types[0]) if opcode == Opcode.BINARY else _rarer_types(state, opcode)


@kernel
def _rarer_types(state: State, opcode: int) -> tuple[int, int]:
    if opcode in (Opcode.CATCHPAD, Opcode.CLEANUPPAD, Opcode.CATCHSWITCH):
        return derived_type(state, TypeKind.TOKEN, 0, NONE), NONE
    if opcode == Opcode.VA_ARG:
        return state.taken.type, state.taken.type
    if opcode == Opcode.ATOMICRMW:
        return _stored_type(state), _stored_type(state)
    if opcode == Opcode.CMPXCHG:
        return _cmpxchg(state)
    result = first = state.taken.value_types[0]
    if opcode == Opcode.EXTRACTVALUE:
        for use in range(state.taken.first_use + 1, len(state.batch.uses)):
            result = _member(state, result, state.loose_values[~state.batch.uses[use]].payload)
    elif opcode == Opcode.EXTRACTELEMENT:
        result = sub_type(state.batch, first, 0)
    elif opcode == Opcode.SHUFFLEVECTOR:
        result = shaped_like(state, state.taken.value_types[1], sub_type(state.batch, first, 0))
    return result, first


@inlined
def _stored_type(state: State) -> int:
    """Before LLVM 3.7, only the pointer has a type."""
    types = state.taken.value_types
    return types[1] if len(types) > 1 else sub_type(state.batch, types[0], 0)


@inlined
def _cmpxchg(state: State) -> tuple[int, int]:
    cursor, exchanged = state.cursor, _stored_type(state)
    if cursor.code == FunctionCode.CMPXCHG_OLD and len(cursor.record) < _CMPXCHG_WITH_WEAK:
        return exchanged, exchanged  # Before it could be weak, it gave no flag.
    return derived_type(state, TypeKind.LITERAL_STRUCT, state.boolean, exchanged), exchanged


@inlined
def _alloca(state: State) -> tuple[int, int]:
    numbers, allocated = state.taken.numbers, state.taken.type
    if not numbers[Role.ALIGNMENT] & _ALLOCA_HAS_EXPLICIT_TYPE:
        return allocated, sub_type(state.batch, allocated, 0)
    has_space = len(state.cursor.record) >= _ALLOCA_WITH_ADDRESS_SPACE
    space = numbers[Role.ADDRESS_SPACE] if has_space else state.alloca_address_space
    return pointer_to(state, allocated, space), allocated


@kernel
def _follow_indices(state: State) -> tuple[int, int]:
    """The result points to what the indices reach, and is a vector if any operand is."""
    batch, types, indexed = state.batch, state.taken.value_types, state.taken.type
    shape = pointer = types[0]
    if type_kind(state, shape) == TypeKind.VECTOR:
        pointer = sub_type(batch, shape, 0)
    if indexed == NONE:
        indexed = sub_type(batch, pointer, 0)
    reached = indexed
    for place in range(1, len(types)):
        if type_kind(state, types[place]) == TypeKind.VECTOR:
            shape = types[place]
        if place > 1:
            index = batch.uses[state.taken.first_use + place]
            is_known = index < len(batch.values) and batch.values[index].kind == ValueKind.INTEGER
            reached = _member(state, reached, batch.values[index].payload if is_known else NONE)
    if pointer == NONE:
        return NONE, indexed
    return shaped_like(state, shape, pointer_to(state, reached, batch.types[pointer].size)), indexed


@inlined
def _member(state: State, aggregate: int, index: int) -> int:
    is_struct = type_kind(state, aggregate) in (TypeKind.STRUCT, TypeKind.LITERAL_STRUCT)
    return sub_type(state.batch, aggregate, index if is_struct else 0)

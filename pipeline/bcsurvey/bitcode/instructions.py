"""Works out the types of an instruction. A store names none, so every value's must be known.

This follows `BitcodeReader::parseFunctionBody`. Each reader gives the type of the result and the
`operand_type`; either is NONE where there is none.
"""

from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.bitstream import operand
from bcsurvey.bitcode.codes import FunctionCode
from bcsurvey.bitcode.kinds import Opcode, TypeKind, ValueKind
from bcsurvey.bitcode.operands import (
    remaining,
    skip,
    take,
    take_type,
    take_typed_value,
    take_value_type,
)
from bcsurvey.bitcode.state import State
from bcsurvey.bitcode.type_table import derived_type, pointer_to, shaped_like, type_kind
from bcsurvey.kernels import NONE, inlined, kernel

_ALLOCA_HAS_EXPLICIT_TYPE = 1 << 6


@inlined
def read_types(state: State, opcode: int, code: int) -> tuple[int, int]:
    """For any instruction but a call."""
    if opcode == Opcode.LOAD:
        return _load(state, 2 if code == FunctionCode.LOAD else 4)
    if opcode == Opcode.STORE:
        is_old = code in (FunctionCode.STORE_OLD, FunctionCode.STOREATOMIC_OLD)
        return NONE, _stored_type(state, is_old)
    if opcode == Opcode.GETELEMENTPTR:
        return _getelementptr(state, code == FunctionCode.GEP)
    if opcode == Opcode.ALLOCA:
        return _alloca(state)
    if opcode in (Opcode.BR, Opcode.UNREACHABLE, Opcode.FENCE, Opcode.CLEANUPRET, Opcode.CATCHRET):
        return NONE, NONE
    if opcode in (Opcode.PHI, Opcode.LANDINGPAD):
        return take_type(state), NONE
    return _read_rarer_types(state, opcode, code)


@inlined
def _read_rarer_types(state: State, opcode: int, code: int) -> tuple[int, int]:
    if opcode == Opcode.RET:
        return NONE, take_value_type(state) if remaining(state) else NONE
    if opcode in (Opcode.SWITCH, Opcode.INDIRECTBR):
        skip(state, 1 if is_switch_with_ranges(state, opcode) else 0)
        return NONE, take_type(state)
    if opcode in (Opcode.CATCHPAD, Opcode.CLEANUPPAD, Opcode.CATCHSWITCH):
        return derived_type(state, TypeKind.TOKEN, 0, NONE), NONE
    if opcode == Opcode.VA_ARG:
        skip(state, 2)
        fetched = take_type(state)
        return fetched, fetched
    if opcode == Opcode.ATOMICRMW:
        exchanged = _stored_type(state, code == FunctionCode.ATOMICRMW_OLD)
        return exchanged, exchanged
    if opcode == Opcode.CMPXCHG:
        return _cmpxchg(state, code == FunctionCode.CMPXCHG_OLD)
    first = take_value_type(state)
    return _result_from_first_operand(state, opcode, first), first


@inlined
def is_switch_with_ranges(state: State, opcode: int) -> bool:
    """LLVM 3.2 and 3.3 wrote a switch in a form of their own, which starts with a magic number."""
    return opcode == Opcode.SWITCH and operand(state.cursor, 0) >> 16 == 0x4B5


@inlined
def _result_from_first_operand(state: State, opcode: int, first: int) -> int:
    if opcode == Opcode.CAST:
        return take_type(state)
    if opcode == Opcode.COMPARE:
        return shaped_like(state, first, state.boolean)
    if opcode == Opcode.EXTRACTVALUE:
        while remaining(state):
            first = _member(state, first, take(state))
        return first
    if opcode == Opcode.EXTRACTELEMENT:
        return sub_type(state.batch, first, 0)
    if opcode == Opcode.SHUFFLEVECTOR:
        skip(state, 1)
        return shaped_like(state, take_value_type(state), sub_type(state.batch, first, 0))
    return NONE if opcode == Opcode.RESUME else first


@inlined
def _load(state: State, trailing: int) -> tuple[int, int]:
    """Before LLVM 3.7 the type is not written, and only the `trailing` operands follow."""
    pointer = take_value_type(state)
    loaded = take_type(state) if remaining(state) > trailing else sub_type(state.batch, pointer, 0)
    return loaded, loaded


@inlined
def _stored_type(state: State, is_pointee: bool) -> int:
    pointer = take_value_type(state)
    return sub_type(state.batch, pointer, 0) if is_pointee else take_value_type(state)


@kernel
def _cmpxchg(state: State, is_old: bool) -> tuple[int, int]:
    exchanged = _stored_type(state, is_old)
    if is_old and len(state.cursor.record) < 8:  # Before it could be weak, it gave no flag.
        return exchanged, exchanged
    return derived_type(state, TypeKind.LITERAL_STRUCT, state.boolean, exchanged), exchanged


@inlined
def _alloca(state: State) -> tuple[int, int]:
    record, allocated = state.cursor.record, take_type(state)
    if not operand(state.cursor, 3) & _ALLOCA_HAS_EXPLICIT_TYPE:
        return allocated, sub_type(state.batch, allocated, 0)
    space = record[4] if len(record) > 4 else state.alloca_address_space
    return pointer_to(state, allocated, space), allocated


@inlined
def _getelementptr(state: State, has_type: bool) -> tuple[int, int]:
    indexed = NONE
    if has_type:
        skip(state, 1)
        indexed = take_type(state)
    base = take_value_type(state)
    if state.has_opaque_pointers and not state.has_pointer_vectors:
        return base, indexed
    return _follow_indices(state, base, indexed)


@kernel
def _follow_indices(state: State, base: int, indexed: int) -> tuple[int, int]:
    """The result points to what the indices reach, and is a vector if any operand is."""
    is_vector = type_kind(state, base) == TypeKind.VECTOR
    pointer = sub_type(state.batch, base, 0) if is_vector else base
    if indexed == NONE:
        indexed = sub_type(state.batch, pointer, 0)
    reached, shape, is_first = indexed, base, True
    while remaining(state):
        index, index_type = take_typed_value(state)
        if type_kind(state, index_type) == TypeKind.VECTOR:
            shape = index_type
        if not is_first:
            is_known = index != NONE and state.values[index].kind == ValueKind.INTEGER
            reached = _member(state, reached, state.values[index].payload if is_known else NONE)
        is_first = False
    if pointer == NONE:
        return NONE, indexed
    result = pointer_to(state, reached, state.batch.types[pointer].size)
    return shaped_like(state, shape, result), indexed


@inlined
def _member(state: State, aggregate: int, index: int) -> int:
    is_struct = type_kind(state, aggregate) in (TypeKind.STRUCT, TypeKind.LITERAL_STRUCT)
    return sub_type(state.batch, aggregate, index if is_struct else 0)

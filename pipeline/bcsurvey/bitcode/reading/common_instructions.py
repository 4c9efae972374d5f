"""Takes the operands of the commonest instructions, for which a form would be too slow.

Each docstring gives the record in the notation of `forms.py`. A function that gives two types gives
that of the result and then the `operand_type`.
"""

from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.batch import Operation
from bcsurvey.bitcode.bitstream import operand, optional_operand
from bcsurvey.bitcode.codes import FunctionCode
from bcsurvey.bitcode.kinds import TypeKind, ValueKind, Writing
from bcsurvey.bitcode.properties import GEP_INBOUNDS
from bcsurvey.bitcode.reading.operands import block_at, take_successor, take_value, use_value
from bcsurvey.bitcode.reading.state import State, sync_scope, type_at
from bcsurvey.bitcode.reading.type_table import member_type, pointer_to, shaped_like, type_kind
from bcsurvey.bitcode.reading.values import use_loose_value
from bcsurvey.kernels import NONE, inlined

_ALLOCA_HAS_EXPLICIT_TYPE = 1 << 6


@inlined
def take_load(state: State, operation: Operation) -> int:
    """`value type? access`. Gives the type loaded, which LLVM 3.7 began to name."""
    is_atomic = state.cursor.code == FunctionCode.LOADATOMIC
    pointer, index = take_value(state, 0)
    if len(state.cursor.record) - index > (4 if is_atomic else 2):
        loaded, index = type_at(state, index), index + 1
    else:
        loaded = sub_type(state.batch, pointer, 0)
    _take_access(state, operation, index, is_atomic)
    return loaded


@inlined
def take_store(state: State, operation: Operation) -> int:
    """`value value access`. Gives the type stored. Before LLVM 3.7 the second is `relative`."""
    code = state.cursor.code
    pointer, index = take_value(state, 0)
    if code in (FunctionCode.STORE, FunctionCode.STOREATOMIC):
        stored, index = take_value(state, index)
    else:
        use_value(state, index, Writing.RELATIVE)
        stored, index = sub_type(state.batch, pointer, 0), index + 1
    is_atomic = code in (FunctionCode.STOREATOMIC, FunctionCode.STOREATOMIC_OLD)
    _take_access(state, operation, index, is_atomic)
    return stored


@inlined
def _take_access(state: State, operation: Operation, index: int, is_atomic: bool) -> None:
    """`alignment volatile (ordering sync_scope)?`"""
    operation.is_volatile = operand(state.cursor, index + 1) != 0
    operation.alignment = state.cursor.record[index]
    if is_atomic:
        operation.sync_scope = sync_scope(state, operand(state.cursor, index + 3))
        operation.ordering = state.cursor.record[index + 2]


@inlined
def take_element_pointer(state: State, operation: Operation) -> tuple[int, int]:
    """`flags type value value...`, and only the values before LLVM 3.7.

    The result points to what the indices reach, and is a vector if any operand is.
    """
    batch, cursor = state.batch, state.cursor
    flags, indexed, index = int(cursor.code == FunctionCode.INBOUNDS_GEP_OLD), NONE, 0
    if cursor.code == FunctionCode.GEP:
        flags, indexed, index = operand(cursor, 0), type_at(state, 1), 2
    operation.flags = flags | GEP_INBOUNDS * (flags & 1)
    shape, index = take_value(state, index)
    if state.has_plain_pointers:
        while state.keeps_operands and index < len(cursor.record):
            _, index = take_value(state, index)
        return shape, indexed
    pointer = sub_type(batch, shape, 0) if type_kind(state, shape) == TypeKind.VECTOR else shape
    reached = indexed = sub_type(batch, pointer, 0) if indexed == NONE else indexed
    first = index
    while index < len(cursor.record):
        is_first = index == first
        index_type, index = take_value(state, index)
        if type_kind(state, index_type) == TypeKind.VECTOR:
            shape = index_type
        if not is_first:
            reached = member_type(state, reached, _integer(state, batch.uses.last()))
    if pointer == NONE:
        return NONE, indexed
    return shaped_like(state, shape, pointer_to(state, reached, batch.types[pointer].size)), indexed


@inlined
def _integer(state: State, value: int) -> int:
    values = state.batch.values
    is_known = value < len(values) and values[value].kind == ValueKind.INTEGER
    return values[value].payload if is_known else NONE


@inlined
def take_cast(state: State, operation: Operation) -> tuple[int, int]:
    """`value type subcode flags?`"""
    source, index = take_value(state, 0)
    result = type_at(state, index)
    _take_subcode(state, operation, index + 1)
    return result, source


@inlined
def take_binary(state: State, operation: Operation) -> int:
    """`value relative subcode flags?`, as a comparison is too. Gives the type of the operands."""
    left, index = take_value(state, 0)
    use_value(state, index, Writing.RELATIVE)
    _take_subcode(state, operation, index + 1)
    return left


@inlined
def _take_subcode(state: State, operation: Operation, index: int) -> None:
    operation.subcode = operand(state.cursor, index)
    operation.flags = optional_operand(state.cursor, index + 1, 0)


@inlined
def take_alloca(state: State, operation: Operation) -> tuple[int, int]:
    """`type value_type absolute alignment address_space?`"""
    named, packed = type_at(state, 0), operand(state.cursor, 3)
    use_value(state, 2, Writing.ABSOLUTE)
    # Its flags lie between the low and the high bits of its alignment.
    operation.alignment = packed & 0b11111 | (packed >> 8 & 0b111) << 5
    operation.flags = packed >> 5 & 0b101
    if not packed & _ALLOCA_HAS_EXPLICIT_TYPE:
        return named, sub_type(state.batch, named, 0)
    space = optional_operand(state.cursor, 4, state.alloca_address_space)
    return pointer_to(state, named, space), named


@inlined
def take_phi(state: State, operation: Operation) -> int:
    """`type (value block)... flags?`, where a value has its sign in the low bit."""
    result, index = type_at(state, 0), 1
    while state.keeps_operands and index + 1 < len(state.cursor.record):
        use_value(state, index, Writing.SIGNED)
        use_loose_value(state, NONE, ValueKind.BLOCK, block_at(state, index + 1))
        index += 2
    operation.flags = optional_operand(state.cursor, index, 0)
    return result


@inlined
def take_branch(state: State) -> None:
    """`successor (successor relative)?`"""
    take_successor(state, 0)
    if len(state.cursor.record) > 2:
        take_successor(state, 1)
        use_value(state, 2, Writing.RELATIVE)

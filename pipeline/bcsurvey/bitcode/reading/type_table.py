"""Reads the type table, and finds the types that instructions imply without naming them."""

from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.batch import Type
from bcsurvey.bitcode.bitstream import ALL, enter_block, next_record_inlined, operand
from bcsurvey.bitcode.codes import TypeCode
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.bitcode.kinds import TypeKind
from bcsurvey.bitcode.reading.state import State, add_record_string, count_unknown
from bcsurvey.kernels import NONE, cold, inlined, kernel
from bcsurvey.kernels.hashing import map_get, map_put, mix

_WIDEST_INTEGER = 1 << 24
_ADDRESS_SPACES = 1 << 24


@kernel
def read_type_table(state: State) -> None:
    if state.has_type_table:
        raise DamagedBitcodeError("a second type table")
    state.has_type_table = True
    state.pending_name = NONE
    enter_block(state.cursor)
    while next_record_inlined(state.cursor, ALL):
        code = state.cursor.code
        if code == TypeCode.STRUCT_NAME:
            state.pending_name = add_record_string(state, 0)
        elif code != TypeCode.NUMENTRY:
            _read_type(state, code)
            state.batch.type_graph.offsets.append(len(state.batch.type_graph.targets))
    state.type_count = len(state.batch.types) - state.types_begin
    state.typed_pointers.assign(state.type_count, NONE)
    for type_id in range(state.types_begin, len(state.batch.types)):
        _check_sub_types(state, type_id)
        _index(state, type_id)
    state.opaque_pointer = derived_type(state, TypeKind.POINTER, 0, NONE)
    state.has_plain_pointers = state.has_opaque_pointers and not state.has_pointer_vectors
    state.boolean = derived_type(state, TypeKind.INTEGER, 1, NONE)
    state.integer = derived_type(state, TypeKind.INTEGER, 32, NONE)


@cold
def derived_type(state: State, kind: int, size: int, element: int) -> int:
    """The type with these parts, or NONE. A writer lists every type that an instruction has.

    The `size` of a scalable vector is negative, and that of a pair is its second member.
    """
    return map_get(state.derived_types, _key(kind, size, element))


@inlined
def pointer_to(state: State, pointee: int, address_space: int) -> int:
    if address_space == 0:
        if state.has_opaque_pointers:
            return state.opaque_pointer
        return NONE if pointee == NONE else state.typed_pointers[pointee - state.types_begin]
    if state.has_opaque_pointers:
        return derived_type(state, TypeKind.POINTER, address_space, NONE)
    return derived_type(state, TypeKind.TYPED_POINTER, address_space, pointee)


@inlined
def member_type(state: State, aggregate: int, index: int) -> int:
    is_struct = type_kind(state, aggregate) in (TypeKind.STRUCT, TypeKind.LITERAL_STRUCT)
    return sub_type(state.batch, aggregate, index * is_struct)


@inlined
def shaped_like(state: State, model: int, element: int) -> int:
    """`element`, or a vector of it with as many lanes as `model` if that is a vector."""
    if type_kind(state, model) != TypeKind.VECTOR:
        return element
    return derived_type(state, TypeKind.VECTOR, _lanes(state.batch.types[model]), element)


@inlined
def type_kind(state: State, type_id: int) -> int:
    return TypeKind.UNKNOWN if type_id == NONE else state.batch.types[type_id].kind


@kernel
def _read_type(state: State, code: int) -> None:
    cursor, count = state.cursor, len(state.cursor.record)
    row = state.batch.types.push()
    row.kind = code
    row.name = NONE
    if code in (TypeKind.STRUCT, TypeKind.OPAQUE, TypeKind.TARGET_EXT):
        row.name = state.pending_name
        state.pending_name = NONE

    begin = end = 0  # Which operands are sub-elements.
    if code in (TypeKind.INTEGER, TypeKind.POINTER):
        row.size = operand(cursor, 0)
    elif code == TypeKind.TYPED_POINTER:
        row.size = cursor.record[1] if count > 1 else 0
        end = 1
    elif code in (TypeKind.ARRAY, TypeKind.VECTOR):
        row.size = operand(cursor, 0)
        row.is_scalable = code == TypeKind.VECTOR and count > 2 and cursor.record[2] != 0
        begin, end = 1, 2
    elif code in (TypeKind.STRUCT, TypeKind.LITERAL_STRUCT):
        row.is_packed = operand(cursor, 0) != 0
        begin, end = 1, count
    elif code in (TypeKind.FUNCTION, TypeCode.FUNCTION_OLD):
        row.kind = TypeKind.FUNCTION
        row.is_vararg = operand(cursor, 0) != 0
        begin = 1 if code == TypeKind.FUNCTION else 2
        end = count if count > begin else begin + 1
    elif code == TypeKind.TARGET_EXT:
        begin, end = 1, _read_integer_parameters(state, row)
    elif not TypeKind.VOID <= code <= TypeKind.TARGET_EXT:
        row.kind = TypeKind.UNKNOWN
        count_unknown(state)
    _check_size(row)
    for index in range(begin, end):
        if not 0 <= operand(cursor, index) < 1 << 30:
            raise DamagedBitcodeError("a reference to a type that does not exist")
        state.batch.type_graph.targets.append(state.types_begin + cursor.record[index])
        state.batch.type_edge_sources.append(len(state.batch.types) - 1)


@kernel
def _read_integer_parameters(state: State, row: Type) -> int:
    """Takes those of a target extension type, and gives the operand at which they begin."""
    record, parameters = state.cursor.record, state.batch.type_parameters
    if not 0 <= operand(state.cursor, 0) < len(record):
        raise DamagedBitcodeError("a record with too few operands")
    row.parameters_begin = len(parameters)
    parameters.extend(record, 1 + record[0], len(record))
    row.parameters_end = len(parameters)
    return 1 + record[0]


@inlined
def _check_size(row: Type) -> None:
    if row.kind == TypeKind.INTEGER and not 0 < row.size <= _WIDEST_INTEGER:
        raise DamagedBitcodeError("an integer type of impossible width")
    if row.kind == TypeKind.VECTOR and not 0 < row.size < 1 << 32:
        raise DamagedBitcodeError("a vector type of impossible length")
    if row.kind in (TypeKind.POINTER, TypeKind.TYPED_POINTER) and row.size & -_ADDRESS_SPACES:
        raise DamagedBitcodeError("a pointer into an impossible address space")


@inlined
def _check_sub_types(state: State, type_id: int) -> None:
    graph = state.batch.type_graph
    for edge in range(graph.offsets[type_id], graph.offsets[type_id + 1]):
        part = graph.targets[edge]
        if part >= len(state.batch.types):
            raise DamagedBitcodeError("a reference to a type that does not exist")
        if part >= type_id and type_kind(state, part) not in (TypeKind.STRUCT, TypeKind.OPAQUE):
            raise DamagedBitcodeError("a forward reference to a type that is no named struct")


@inlined
def _index(state: State, type_id: int) -> None:
    """Lets `derived_type` or `pointer_to` find a type, if an instruction can imply it."""
    row, element = state.batch.types[type_id], sub_type(state.batch, type_id, 0)
    size = row.size
    if row.kind == TypeKind.TYPED_POINTER and size == 0:
        state.typed_pointers[element - state.types_begin] = type_id
        return
    if row.kind == TypeKind.POINTER:
        state.has_opaque_pointers = True
    elif row.kind == TypeKind.VECTOR:
        size = _lanes(row)
        if type_kind(state, element) in (TypeKind.POINTER, TypeKind.TYPED_POINTER):
            state.has_pointer_vectors = True
    elif row.kind == TypeKind.LITERAL_STRUCT:
        if row.is_packed or sub_type(state.batch, type_id, 2) != NONE:
            return
        size = sub_type(state.batch, type_id, 1)
    elif row.kind not in (TypeKind.TYPED_POINTER, TypeKind.INTEGER, TypeKind.TOKEN):
        return
    map_put(state.derived_types, _key(row.kind, size, element), type_id)


@inlined
def _lanes(vector: Type) -> int:
    return -vector.size if vector.is_scalable else vector.size


@inlined
def _key(kind: int, size: int, element: int) -> int:
    return mix(mix(0, size), element << 8 | kind)

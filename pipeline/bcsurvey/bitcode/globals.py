"""Reads variables, functions, aliases and ifuncs, and their names."""

from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.batch import Global
from bcsurvey.bitcode.bitstream import ALL, enter_block, next_record, operand
from bcsurvey.bitcode.codes import ModuleCode, SymtabCode
from bcsurvey.bitcode.cursor import spend
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.bitcode.keywords import debug_intrinsic_named, is_intrinsic_name
from bcsurvey.bitcode.kinds import GlobalKind, TypeKind, ValueKind
from bcsurvey.bitcode.state import State, add_record_string, add_string, add_value, type_at
from bcsurvey.bitcode.type_table import pointer_to, type_kind
from bcsurvey.kernels import NONE, inlined, kernel

_FIRST_VERSION_WITH_STRTAB = 2
_HAS_EXPLICIT_TYPE = 2
_FUNCTION_ADDRESS_SPACE = 16


@kernel
def read_global(state: State, code: int) -> None:
    cursor = state.cursor
    row = state.batch.globals.push()
    row.name = row.subprogram = NONE
    first = 2 if state.version >= _FIRST_VERSION_WITH_STRTAB else 0
    row.value_type = type_at(state, first)
    row.linkage = operand(cursor, first + (2 if code == ModuleCode.ALIAS_OLD else 3))
    row.is_definition = True
    state.attribute_lists.append(operand(cursor, first + 4) if code == ModuleCode.FUNCTION else 0)
    if code == ModuleCode.GLOBALVAR:
        row.kind = GlobalKind.VARIABLE
        row.is_definition = cursor.record[first + 2] != 0
        row.address_space = cursor.record[first + 1] >> 2
        if not cursor.record[first + 1] & _HAS_EXPLICIT_TYPE:
            _take_pointee(state, row)
    elif code == ModuleCode.FUNCTION:
        _read_function(state, row, first)
    else:
        row.kind = GlobalKind.IFUNC if code == ModuleCode.IFUNC else GlobalKind.ALIAS
        row.address_space = cursor.record[first + 1]
        if code == ModuleCode.ALIAS_OLD:
            _take_pointee(state, row)
    if first:
        _name_from_strtab(state, row)
    address = pointer_to(state, row.value_type, row.address_space)
    add_value(state, address, ValueKind.GLOBAL, len(state.batch.globals) - 1)


@kernel
def read_symbol_table(state: State) -> None:
    """Before LLVM 5, names are here. Later it only says where function bodies lie."""
    cursor = state.cursor
    if state.version >= _FIRST_VERSION_WITH_STRTAB:
        cursor.position = cursor.block_end
        return
    enter_block(cursor)
    while next_record(cursor, ALL):
        code = cursor.code
        if code in (SymtabCode.ENTRY, SymtabCode.FNENTRY):
            row = state.batch.globals[global_at(state, 0)]
            _name(state, row, add_record_string(state, 1 if code == SymtabCode.ENTRY else 2))


@kernel
def global_at(state: State, index: int) -> int:
    """The global whose value id is an operand of the current record."""
    number = operand(state.cursor, index)
    if not 0 <= number < len(state.values) or state.values[number].kind != ValueKind.GLOBAL:
        raise DamagedBitcodeError("a reference to a global that does not exist")
    return state.values[number].payload


@inlined
def _read_function(state: State, row: Global, first: int) -> None:
    record = state.cursor.record
    row.kind = GlobalKind.FUNCTION
    row.calling_convention = record[first + 1]
    row.is_definition = record[first + 2] == 0
    if len(record) > first + _FUNCTION_ADDRESS_SPACE:
        row.address_space = record[first + _FUNCTION_ADDRESS_SPACE]
    if type_kind(state, row.value_type) == TypeKind.TYPED_POINTER:
        _take_pointee(state, row)
    if type_kind(state, row.value_type) != TypeKind.FUNCTION:
        raise DamagedBitcodeError("a function whose type is no function type")


@kernel
def _take_pointee(state: State, row: Global) -> None:
    """Old records give the type of a global's address."""
    if type_kind(state, row.value_type) != TypeKind.TYPED_POINTER:
        raise DamagedBitcodeError("a global whose address is no pointer")
    row.address_space = state.batch.types[row.value_type].size
    row.value_type = sub_type(state.batch, row.value_type, 0)


@inlined
def _name_from_strtab(state: State, row: Global) -> None:
    offset, size = state.cursor.record[0], state.cursor.record[1]
    room = state.strtab_end - state.strtab_begin
    if not (0 <= offset <= room and 0 <= size <= room - offset):
        raise DamagedBitcodeError("a name outside the string table, which is missing or cut short")
    # Names may overlap, so their sum is not bounded by the table's size.
    spend(state.cursor, size // 8)
    if size:
        begin = state.strtab_begin + offset
        _name(state, row, add_string(state, begin, begin + size))


@kernel
def _name(state: State, row: Global, name: int) -> None:
    row.name = name
    row.is_intrinsic = is_intrinsic_name(state.batch, name)
    if row.is_intrinsic and row.kind == GlobalKind.FUNCTION:
        row.debug_intrinsic = debug_intrinsic_named(state.batch, name)

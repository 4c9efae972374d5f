"""Reads variables, functions, aliases, ifuncs and comdats, and their names."""

from enum import IntEnum, auto

import numpy as np

from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.batch import Global
from bcsurvey.bitcode.bitstream import ALL, enter_block, next_record, operand
from bcsurvey.bitcode.codes import ModuleCode, SymtabCode
from bcsurvey.bitcode.cursor import spend
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.bitcode.keep import Keep
from bcsurvey.bitcode.kinds import GlobalKind, TypeKind, ValueKind
from bcsurvey.bitcode.properties import DllStorage, Linkage, Visibility
from bcsurvey.bitcode.reading.attributes import attribute_list
from bcsurvey.bitcode.reading.keywords import debug_intrinsic_named, is_intrinsic_name
from bcsurvey.bitcode.reading.operands import counted_end
from bcsurvey.bitcode.reading.state import (
    State,
    add_packed_string,
    add_record_string,
    add_string,
    current_module,
    keeps,
    type_at,
)
from bcsurvey.bitcode.reading.type_table import pointer_to, type_kind
from bcsurvey.bitcode.reading.values import add_value, value_row
from bcsurvey.kernels import I32, NONE, Vector, inlined, kernel

_FIRST_VERSION_WITH_STRTAB = 2
_HAS_EXPLICIT_TYPE = 2


class _Field(IntEnum):
    ADDRESS_SPACE = 0
    ALIASEE = auto()
    ALIGNMENT = auto()
    ATTRIBUTES = auto()
    BITS = auto()  # A variable's constness, whether its type is explicit, and its address space.
    CODE_MODEL = auto()
    COLLECTOR = auto()
    COMDAT = auto()
    CONVENTION = auto()
    DLL_STORAGE = auto()
    DSO_LOCAL = auto()
    EXTERNALLY_INITIALIZED = auto()
    INITIALIZER = auto()
    IS_DECLARATION = auto()
    LINKAGE = auto()
    PERSONALITY = auto()
    PREFIX = auto()
    PROLOGUE = auto()
    SECTION = auto()
    THREAD_LOCAL = auto()
    UNNAMED_ADDRESS = auto()
    VISIBILITY = auto()


# What follows the name and the type in each record. Older writers stop sooner.
_ALIAS = "aliasee linkage visibility dll_storage thread_local unnamed_address dso_local"
_LAYOUTS = {
    ModuleCode.GLOBALVAR: "bits initializer linkage alignment section visibility thread_local"
    " unnamed_address externally_initialized dll_storage comdat attributes dso_local _ _ _"
    " code_model",
    ModuleCode.FUNCTION: "convention is_declaration linkage attributes alignment section visibility"
    " collector unnamed_address prologue dll_storage comdat prefix personality dso_local"
    " address_space",
    ModuleCode.ALIAS: f"address_space {_ALIAS}",
    ModuleCode.ALIAS_OLD: _ALIAS,
    ModuleCode.IFUNC: "address_space aliasee linkage visibility dso_local",
}
_POSITION = np.zeros((max(ModuleCode) + 1, len(_Field)), np.int8)
for _code, _layout in _LAYOUTS.items():
    for _position, _word in enumerate(_layout.split(), 1):
        if _word != "_":
            _POSITION[_code, _Field[_word.upper()]] = _position

_OLD_LINKAGES = {
    1: Linkage.WEAK,
    4: Linkage.LINKONCE,
    10: Linkage.WEAK_ODR,
    11: Linkage.LINKONCE_ODR,
    13: Linkage.PRIVATE,
    14: Linkage.PRIVATE,
}
_OLD_DLLIMPORT, _OLD_DLLEXPORT = 5, 6
_LINKAGES = np.full(max(Linkage) + 1, Linkage.EXTERNAL, np.int8)
_LINKAGES[[*Linkage, *_OLD_LINKAGES]] = [*Linkage, *_OLD_LINKAGES.values()]


@kernel
def read_global(state: State, code: int) -> None:
    row, first = state.batch.globals.push(), _after_name(state)
    operand(state.cursor, first + _POSITION[code, _Field.LINKAGE])
    row.name = row.subprogram = NONE
    row.value_type = type_at(state, first)
    row.address_space = _field(state, _Field.ADDRESS_SPACE)
    _read_linkage(state, row)
    _read_properties(state, row)
    if code == ModuleCode.GLOBALVAR:
        _read_variable(state, row)
    elif code == ModuleCode.FUNCTION:
        _read_function(state, row)
    else:
        row.kind = GlobalKind.IFUNC if code == ModuleCode.IFUNC else GlobalKind.ALIAS
        row.is_definition = True
        row.initializer = value_row(state, _field(state, _Field.ALIASEE))
        if code == ModuleCode.ALIAS_OLD:
            _take_pointee(state, row)
    if first:
        _name(state, row, _name_from_strtab(state))
    address = pointer_to(state, row.value_type, row.address_space)
    add_value(state, address, ValueKind.GLOBAL, len(state.batch.globals) - 1)


@kernel
def read_comdat(state: State) -> None:
    comdat, first = state.batch.comdats.push(), _after_name(state)
    comdat.selection = operand(state.cursor, first)
    comdat.name = (
        _name_from_strtab(state) if first else add_packed_string(state, 2, counted_end(state, 1), 1)
    )


@kernel
def finish_globals(state: State) -> None:
    """Once the module's values and attribute lists are all known."""
    batch = state.batch
    for index in range(current_module(state).globals_begin, len(batch.globals)):
        row = batch.globals[index]
        row.attributes = attribute_list(state, row.attributes)
        if max(row.initializer, row.personality, row.prefix, row.prologue) >= len(batch.values):
            raise DamagedBitcodeError("a global that refers to a value that does not exist")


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
    values, value = state.batch.values, value_row(state, operand(state.cursor, index))
    if value >= len(values) or values[value].kind != ValueKind.GLOBAL:
        raise DamagedBitcodeError("a reference to a global that does not exist")
    return values[value].payload


@inlined
def _after_name(state: State) -> int:
    return 2 if state.version >= _FIRST_VERSION_WITH_STRTAB else 0


@kernel
def _field(state: State, field: int) -> int:
    """0 if the current record lacks it."""
    record, position = state.cursor.record, int(_POSITION[state.cursor.code, field])
    index = _after_name(state) + position
    return record[index] if position and index < len(record) else 0


@inlined
def _read_linkage(state: State, row: Global) -> None:
    written = _field(state, _Field.LINKAGE)
    row.linkage = _LINKAGES[written] if 0 <= written < len(_LINKAGES) else Linkage.EXTERNAL
    if row.linkage in (Linkage.INTERNAL, Linkage.PRIVATE):
        row.is_dso_local = True
        return
    row.visibility = _field(state, _Field.VISIBILITY)
    row.dll_storage = _field(state, _Field.DLL_STORAGE)
    if written in (_OLD_DLLIMPORT, _OLD_DLLEXPORT):
        row.dll_storage = written - _OLD_DLLIMPORT + DllStorage.DLLIMPORT
    row.is_dso_local = _field(state, _Field.DSO_LOCAL) == 1 or (
        row.visibility != Visibility.DEFAULT and row.linkage != Linkage.EXTERN_WEAK
    )


@inlined
def _read_properties(state: State, row: Global) -> None:
    row.initializer = _optional_value(state, _Field.INITIALIZER)
    row.personality = _optional_value(state, _Field.PERSONALITY)
    row.prefix = _optional_value(state, _Field.PREFIX)
    row.prologue = _optional_value(state, _Field.PROLOGUE)
    row.section = _listed(state.sections, _field(state, _Field.SECTION))
    row.collector = _listed(state.collectors, _field(state, _Field.COLLECTOR))
    row.attributes = _field(state, _Field.ATTRIBUTES)
    row.alignment = _field(state, _Field.ALIGNMENT)
    row.thread_local = _field(state, _Field.THREAD_LOCAL)
    row.unnamed_address = _field(state, _Field.UNNAMED_ADDRESS)
    row.comdat = NONE
    comdat, begin = _field(state, _Field.COMDAT), current_module(state).comdats_begin
    if comdat and keeps(state, Keep.COMDATS):
        if not 0 < comdat <= len(state.batch.comdats) - begin:
            raise DamagedBitcodeError("a global in a comdat that does not exist")
        row.comdat = begin + comdat - 1


@inlined
def _optional_value(state: State, field: int) -> int:
    number = _field(state, field)
    return value_row(state, number - 1) if number else NONE


@inlined
def _listed(names: Vector[I32], number: int) -> int:
    if not 0 <= number <= len(names):
        raise DamagedBitcodeError("a section or collector that does not exist")
    return names[number - 1] if number else NONE


@inlined
def _read_variable(state: State, row: Global) -> None:
    bits = _field(state, _Field.BITS)
    row.kind = GlobalKind.VARIABLE
    row.is_definition = row.initializer != NONE
    row.is_constant = bits & 1 != 0
    row.is_externally_initialized = _field(state, _Field.EXTERNALLY_INITIALIZED) != 0
    row.code_model = _field(state, _Field.CODE_MODEL)
    row.address_space = bits >> 2
    if not bits & _HAS_EXPLICIT_TYPE:
        _take_pointee(state, row)


@inlined
def _read_function(state: State, row: Global) -> None:
    row.kind = GlobalKind.FUNCTION
    row.calling_convention = _field(state, _Field.CONVENTION)
    row.is_definition = _field(state, _Field.IS_DECLARATION) == 0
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


@kernel
def _name_from_strtab(state: State) -> int:
    offset, size = state.cursor.record[0], state.cursor.record[1]
    room = state.strtab_end - state.strtab_begin
    if not (0 <= offset <= room and 0 <= size <= room - offset):
        raise DamagedBitcodeError("a name outside the string table, which is missing or cut short")
    # Names may overlap, so their sum is not bounded by the table's size.
    spend(state.cursor, size // 8)
    begin = state.strtab_begin + offset
    return add_string(state, begin, begin + size) if size else NONE


@kernel
def _name(state: State, row: Global, name: int) -> None:
    row.name = name
    row.is_intrinsic = name != NONE and is_intrinsic_name(state.batch, name)
    if row.is_intrinsic and row.kind == GlobalKind.FUNCTION:
        row.debug_intrinsic = debug_intrinsic_named(state.batch, name)
        # Its calls can be told from instructions only by numbering every value.
        state.reads_instructions |= row.debug_intrinsic != 0

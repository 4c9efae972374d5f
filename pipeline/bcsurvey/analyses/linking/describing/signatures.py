"""The types that a module gives its symbols. A call speaks for itself, whatever was declared."""

from enum import IntEnum, auto

import numpy as np

from bcsurvey.analyses.linking.describing.dictionary import Strings, starts_with, text_of, word
from bcsurvey.analyses.linking.describing.ir_text import (
    IrText,
    function_signature,
    sifted,
    variable_signature,
)
from bcsurvey.bitcode.access import file_of, sub_type_count
from bcsurvey.bitcode.batch import Batch, Global, Instruction, Module
from bcsurvey.bitcode.ir_access import constant_part, global_of, operand_of, value_kind
from bcsurvey.bitcode.kinds import (
    GlobalKind,
    Opcode,
    TypeKind,
    ValueKind,
)
from bcsurvey.bitcode.properties import Linkage
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import IntMap, map_clear, map_setdefault
from bcsurvey.models.places import Place
from bcsurvey.models.symbols import is_defined, is_symbol

_MOST_USERS = 8
_AHEAD = 64  # Instructions.
_MANGLED, _TYPE_INFO, _TYPE_NAME, _RUNTIME_VTABLE = map(word, ("_Z", "_ZTI", "_ZTS", "_ZTVN10_"))
_INTERPOSABLE = (Linkage.WEAK, Linkage.LINKONCE)
_ACCESSES = (Opcode.LOAD, Opcode.STORE, Opcode.GETELEMENTPTR, Opcode.ATOMICRMW, Opcode.CMPXCHG)
_MAY_ACCESS_GLOBAL = np.zeros((len(Opcode), len(ValueKind)), bool)  # By its first operand.
_MAY_ACCESS_GLOBAL[np.ix_(_ACCESSES, (ValueKind.GLOBAL, ValueKind.EXPRESSION))] = True


class Role(IntEnum):
    DEFINED = 0
    DEFINED_WEAKLY = auto()
    DECLARED = auto()
    CALLED = auto()
    CAST = auto()
    NAMED = auto()


class Signature(Row):
    name_hash: I64
    module: I32
    signature: I32
    file: I32
    line: I32
    last_user: I32
    users: I32
    role: U8
    has_subprogram: bool
    lacks_location: bool


class Use(Row):
    signature: I32  # A row.
    rank: I32  # Among its users.
    user: I32  # A text of `user_names`.


class _LastUse(Row):
    """Of a global. Most uses are like the one before, and share its row."""

    manner: I64  # A call's attributes, convention and lack of a location.
    type: I32  # A call's, or NONE for an access.
    row: I32
    is_set: bool


class Signatures(Struct):
    batch: Batch
    name_hashes: Vector[I64]  # By global.
    places: Vector[Place]
    text: IrText
    files: Strings
    user_names: Strings
    rows: Vector[Signature]
    uses: Vector[Use]

    module: int
    row_of: IntMap  # By global, signature and lack of a location.
    globals_begin: int
    last_uses: Vector[_LastUse]  # By global of the module.
    sites: Vector[I32]  # The instructions of a function that may use a global.


@kernel
def describe_symbols(found: Signatures, module: Module) -> None:
    batch = found.batch
    map_clear(found.row_of)
    map_clear(found.text.known)
    found.globals_begin = module.globals_begin
    found.last_uses.clear()
    for _ in range(module.globals_begin, module.globals_end):
        found.last_uses.push()
    for function in range(module.globals_begin, module.globals_end):
        for site in range(_find_sites(found, batch.globals[function])):
            if batch.instructions[found.sites[site]].callee >= 0:
                _describe_call(found, function, found.sites[site])
            else:
                _describe_access(found, function, found.sites[site])
    for global_id in range(module.globals_begin, module.globals_end):
        if is_symbol(batch.globals[global_id]) and not _last_use(found, global_id).is_set:
            _describe_global(found, global_id)


@inlined
def _last_use(found: Signatures, global_id: int) -> _LastUse:
    return found.last_uses[global_id - found.globals_begin]


@kernel
def _find_sites(found: Signatures, function: Global) -> int:
    """Gives their number. A branch for them would often be mispredicted."""
    batch, count, last = found.batch, 0, len(found.batch.uses) - 1
    end = function.instructions_end if last >= 0 else 0
    found.sites.resize(function.instructions_end - function.instructions_begin)
    for index in range(function.instructions_begin, end):
        batch.instructions.prefetch(index + _AHEAD)
        batch.operations.prefetch(index + _AHEAD)
        row = batch.instructions[index]
        first = batch.values[batch.uses[min(batch.operations[index].operands_begin, last)]]
        found.sites[count] = index
        count += (row.callee >= 0) | _MAY_ACCESS_GLOBAL[row.opcode, first.kind]
    return count


@kernel
def _describe_global(found: Signatures, global_id: int) -> None:
    batch, symbol = found.batch, found.batch.globals[global_id]
    aliasee = global_of(batch, symbol.initializer) if symbol.kind == GlobalKind.ALIAS else NONE
    target = symbol if aliasee == NONE else batch.globals[aliasee]
    role = Role.DEFINED if symbol.linkage == Linkage.EXTERNAL else Role.DEFINED_WEAKLY
    if batch.types[symbol.value_type].kind != TypeKind.FUNCTION:
        signature = variable_signature(found.text, symbol.value_type, symbol.thread_local != 0)
        role = role if is_defined(symbol) else Role.DECLARED
    elif target.kind == GlobalKind.FUNCTION and target.value_type == symbol.value_type:
        lists, convention = (target.attributes, NONE), target.calling_convention
        signature = function_signature(found.text, symbol.value_type, lists, convention)
        role = role if is_defined(symbol) else Role.NAMED
    else:
        return  # Only a function has the attributes, and an ifunc or an odd alias names none.
    if not _is_placeholder(batch, symbol, role):
        row = _add(found, global_id, signature, role)
        place = found.places[global_id if aliasee == NONE else aliasee]
        _locate(found, row, place.file, place.line)
        is_inlinable = is_defined(symbol) and symbol.linkage not in _INTERPOSABLE
        row.has_subprogram = is_inlinable and symbol.subprogram != NONE


@kernel
def _is_placeholder(batch: Batch, symbol: Global, role: int) -> bool:
    """Clang makes up a type for a type_info, and for a C++ function that it need not call."""
    if role == Role.NAMED:
        return starts_with(batch, symbol.name, _MANGLED)
    is_vtable = role == Role.DECLARED and starts_with(batch, symbol.name, _RUNTIME_VTABLE)
    return (
        is_vtable
        or starts_with(batch, symbol.name, _TYPE_INFO)
        or starts_with(batch, symbol.name, _TYPE_NAME)
    )


@inlined
def _describe_call(found: Signatures, function: int, instruction: int) -> None:
    batch, call = found.batch, found.batch.instructions[instruction]
    callee, operation = batch.globals[call.callee], batch.operations[instruction]
    if is_defined(callee) or not is_symbol(callee) or call.operand_type == NONE:
        return
    lacks_location = call.scope == NONE and batch.globals[function].subprogram != NONE
    own, convention = sifted(found.text, operation.attributes), operation.calling_convention
    last, manner = _last_use(found, call.callee), own << 32 | convention << 1 | lacks_location
    if not (last.is_set and last.manner == manner and last.type == call.operand_type):
        is_as_declared = call.operand_type == callee.value_type
        lists = (own, callee.attributes if is_as_declared else NONE)
        signature = function_signature(found.text, call.operand_type, lists, convention)
        row = _find_row(found, function, call, (call.callee, signature, lacks_location))
        last.manner, last.type = manner, call.operand_type
        is_vararg = batch.types[callee.value_type].is_vararg
        if is_vararg and sub_type_count(batch, callee.value_type) == 1:
            row.role = Role.CALLED
        elif not is_as_declared:
            row.role = Role.CAST
    _add_user(found, function, call.callee)


@kernel
def _describe_access(found: Signatures, function: int, instruction: int) -> None:
    batch, address = found.batch, operand_of(found.batch, instruction, 0)
    if value_kind(batch, address) == ValueKind.EXPRESSION:
        address = constant_part(batch, address, 0)
    if value_kind(batch, address) == ValueKind.GLOBAL:
        global_id = batch.values[address].payload
        symbol = batch.globals[global_id]
        is_declared = (
            symbol.kind == GlobalKind.VARIABLE and not is_defined(symbol) and is_symbol(symbol)
        )
        if not is_declared or _is_placeholder(batch, symbol, Role.DECLARED):
            return
        last, site = _last_use(found, global_id), batch.instructions[instruction]
        if not (last.is_set and last.type == NONE):
            signature = variable_signature(found.text, symbol.value_type, symbol.thread_local != 0)
            _find_row(found, function, site, (global_id, signature, False))
            last.type = NONE
        _add_user(found, function, global_id)


@kernel
def _find_row(
    found: Signatures, function: int, site: Instruction, what: tuple[int, int, bool]
) -> Signature:
    batch, (global_id, signature, lacks_location) = found.batch, what
    key = global_id << 32 | signature << 1 | lacks_location
    number = map_setdefault(found.row_of, key, len(found.rows))
    if number == len(found.rows):
        row = _add(found, global_id, signature, Role.DECLARED)
        row.lacks_location = lacks_location
        place = found.places[function if lacks_location else global_id]
        if place.node != NONE:
            _locate(found, row, place.file, place.line)
        elif site.scope != NONE:
            _locate(found, row, file_of(batch, site.scope), site.line)
    _last_use(found, global_id).row, _last_use(found, global_id).is_set = number, True
    return found.rows[number]


@inlined
def _add_user(found: Signatures, function: int, global_id: int) -> None:
    """To the row of the global's last use."""
    batch, number = found.batch, _last_use(found, global_id).row
    row, name = found.rows[number], batch.globals[function].name
    if row.last_user != function and name != NONE:
        row.last_user = function
        # A mangled name holds its parameters, so few differ, and their callers' names are long.
        is_mangled = starts_with(batch, batch.globals[global_id].name, _MANGLED)
        if row.users < (1 if is_mangled else _MOST_USERS):
            use = found.uses.push()
            use.signature, use.rank = number, row.users
            use.user = text_of(found.user_names, batch, name)
            row.users += 1


@kernel
def _add(found: Signatures, global_id: int, signature: int, role: int) -> Signature:
    row = found.rows.push()
    row.name_hash = found.name_hashes[global_id]
    row.module = found.module
    row.signature = signature
    row.role = role
    row.file = row.line = row.last_user = NONE
    return row


@kernel
def _locate(found: Signatures, row: Signature, file: int, line: int) -> None:
    row.file, row.line = text_of(found.files, found.batch, file), line if line else NONE

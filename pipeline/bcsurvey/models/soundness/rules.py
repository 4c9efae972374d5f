"""Checks each module against the rules in `defects.py`, as `llvm::Verifier` does."""

import numpy as np

from bcsurvey.bitcode.access import (
    element,
    file_of,
    integer,
    kind_of,
    length,
    reference,
    scalar,
    string_of,
    sub_type,
)
from bcsurvey.bitcode.batch import Batch, DebugRecord, Global, Instruction, Module
from bcsurvey.bitcode.dwarf import Flag
from bcsurvey.bitcode.kinds import AttachmentKind, Field, GlobalKind, Kind, NamedKind, TypeKind
from bcsurvey.bitcode.properties import Linkage
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector, entry, inlined, kernel
from bcsurvey.kernels.hashing import IntMap, map_clear, map_get, map_put, map_setdefault
from bcsurvey.models.soundness.chains import Chains, end_of, fragment_of, size_of, start_chains
from bcsurvey.models.soundness.defects import Defect

_DEBUG_INFO_VERSION = 3
# Much may share one node or string, so only the start of each is read.
_LOOP_OPERANDS = 16
_SIGNATURE_BYTES = 256
_INTERPOSABLE = (Linkage.WEAK, Linkage.LINKONCE)


class Checked(Row):
    """A module, and the first defect of its debug info."""

    line: I64
    file: I32  # String.
    symbol: I32  # String: the name of the function or variable with the defect.
    defect: U8
    has_version: bool  # Then LLVM verifies it as it loads it, and aborts on broken code.
    has_known_front_end: bool
    calls_old_coro_end: bool


class Checker(Struct):
    """`new_checker` makes one."""

    batch: Batch
    chains: Chains
    modules: Vector[Checked]
    version_flag: Vector[U8]
    interposition_flag: Vector[U8]
    coro_end: Vector[U8]
    clang: Vector[U8]
    flang: Vector[U8]
    rustc: Vector[U8]
    codegen_unit: Vector[U8]
    # The rest is about the module in hand.
    may_interpose: bool  # Any function that is not `dso_local`.
    users: IntMap  # Of each subprogram its function, and of each listed unit 0.
    arguments: IntMap  # The variable of each, in the function in hand.


def new_checker(batch: Batch) -> Checker:
    words = {
        "version_flag": b"Debug Info Version",
        "interposition_flag": b"SemanticInterposition",
        "coro_end": b"llvm.coro.end",
        "clang": b"clang version",
        "flang": b"flang version",
        "rustc": b"rustc version",
        "codegen_unit": b"-cgu.",
    }
    vectors = {name: Vector.of(U8, np.frombuffer(word, np.uint8)) for name, word in words.items()}
    return Checker(batch=batch, chains=Chains(batch=batch), **vectors)


@entry
def check_modules(checker: Checker) -> None:
    batch = checker.batch
    for index in range(len(batch.modules)):
        module, row = batch.modules[index], checker.modules.push()
        row.file = row.symbol = NONE
        _take_named(checker, module, row)
        has_debug_info = _check_units(checker, module)
        if has_debug_info and not row.has_version:
            row.defect = Defect.WRONG_VERSION
        if has_debug_info:
            start_chains(checker.chains, module.metadata_begin, module.metadata_end)
        coro_end = NONE
        for place in range(module.globals_begin, module.globals_end):
            owner = batch.globals[place]
            if owner.is_intrinsic and _is_old_coro_end(checker, owner):
                coro_end = place
            if has_debug_info and row.defect == Defect.NONE:
                _check_global(checker, place)
        row.calls_old_coro_end = coro_end != NONE and _is_called(batch, module, coro_end)


@inlined
def _take_named(checker: Checker, module: Module, row: Checked) -> None:
    batch = checker.batch
    map_clear(checker.users)
    checker.may_interpose = False
    # Older releases of rustc sign their work only in its debug info.
    name, unknown = module.source_filename, 0
    known = int(name != NONE and _has(batch, name, checker.codegen_unit))
    for index in range(module.named_begin, module.named_end):
        kind, node, front_end = batch.named[index].kind, batch.named[index].node, NONE
        if kind == NamedKind.LLVM_MODULE_FLAGS and length(batch, node) >= 3:
            key, value = element(batch, node, 1), integer(batch, element(batch, node, 2))
            if _is(batch, string_of(batch, key), checker.version_flag):
                row.has_version = value == _DEBUG_INFO_VERSION
            elif _is(batch, string_of(batch, key), checker.interposition_flag):
                checker.may_interpose = value != 0
        elif kind == NamedKind.LLVM_DBG_CU:
            map_put(checker.users, node, 0)
            front_end = string_of(batch, reference(batch, node, Field.PRODUCER))
        elif kind == NamedKind.LLVM_IDENT and length(batch, node) > 0:
            front_end = string_of(batch, element(batch, node, 0))
        if front_end != NONE:
            is_known = (
                _has(batch, front_end, checker.clang)
                or _has(batch, front_end, checker.rustc)
                or _has(batch, front_end, checker.flang)
            )
            known, unknown = known + is_known, unknown + (not is_known)
    row.has_known_front_end = known > 0 and unknown == 0


@inlined
def _check_units(checker: Checker, module: Module) -> bool:
    """Gives whether the module has debug info."""
    batch = checker.batch
    found = checker.users.count
    for item in range(module.metadata_begin, module.metadata_end):
        kind = batch.metadata[item].kind
        batch.operands.prefetch(batch.metadata[item].first)  # The chains jump about in them.
        found += (kind == Kind.SUBPROGRAM) | (kind == Kind.GLOBAL_VARIABLE_EXPRESSION)
        if kind == Kind.COMPILE_UNIT and map_get(checker.users, item) == NONE:
            _blame(checker, Defect.UNLISTED_UNIT, NONE, item, 0)
    return found > 0


@inlined
def _is_old_coro_end(checker: Checker, function: Global) -> bool:
    """Up to LLVM 21 it gave an `i1`, and LLVM 22 does not upgrade that."""
    batch = checker.batch
    result = sub_type(batch, function.value_type, 0)
    gives_integer = result != NONE and batch.types[result].kind == TypeKind.INTEGER
    has_token = sub_type(batch, function.value_type, 3) != NONE
    return gives_integer and has_token and _is(batch, function.name, checker.coro_end)


@inlined
def _is_called(batch: Batch, module: Module, function: int) -> bool:
    calls = 0
    for index in range(module.instructions_begin, module.instructions_end):
        calls += batch.instructions[index].callee == function
    return calls > 0


@kernel
def _check_global(checker: Checker, index: int) -> None:
    batch, owner = checker.batch, checker.batch.globals[index]
    subprogram = owner.subprogram
    if subprogram != NONE:
        line = scalar(batch, subprogram, Field.LINE)
        if not owner.is_definition and batch.metadata[subprogram].is_distinct:
            _blame(checker, Defect.DISTINCT_ON_DECLARATION, owner.name, subprogram, line)
        elif owner.is_definition and map_setdefault(checker.users, subprogram, index) != index:
            _blame(checker, Defect.SHARED_SUBPROGRAM, owner.name, subprogram, line)
        _check_instructions(checker, owner)
    for row in range(owner.attachments_begin, owner.attachments_end):
        kind, node = batch.attachments[row].kind, batch.attachments[row].node
        if kind == AttachmentKind.LLVM_LOOP and subprogram != NONE:
            _check_loop(checker, owner, node)
        elif kind == AttachmentKind.DBG and owner.kind == GlobalKind.VARIABLE:
            variable = reference(batch, node, Field.VAR)
            _check_fragment(checker, owner, variable, reference(batch, node, Field.EXPR))
    map_clear(checker.arguments)
    for row in range(owner.records_begin, owner.records_end):
        _check_record(checker, owner, batch.records[row])


@inlined
def _check_instructions(checker: Checker, function: Global) -> None:
    batch, checked = checker.batch, function.subprogram
    for index in range(function.instructions_begin, function.instructions_end):
        instruction = batch.instructions[index]
        outer = instruction.scope if instruction.inlined_at == NONE else instruction.inlined_at
        if outer == NONE:
            if instruction.callee >= 0 and _is_inlinable(checker, instruction):
                line = scalar(batch, function.subprogram, Field.LINE)
                _blame(
                    checker, Defect.CALL_WITHOUT_LOCATION, function.name, function.subprogram, line
                )
        elif outer != checked:
            checked = outer
            _check_place(checker, function, outer, instruction.scope, instruction.line)


@inlined
def _is_inlinable(checker: Checker, call: Instruction) -> bool:
    callee = checker.batch.globals[call.callee]
    is_exposed = checker.may_interpose and not callee.is_dso_local
    is_fixed = not (is_exposed or callee.linkage in _INTERPOSABLE)
    is_described = callee.is_definition and callee.subprogram != NONE
    return is_fixed and is_described and callee.value_type == call.operand_type


@inlined
def _check_loop(checker: Checker, function: Global, loop: int) -> None:
    batch = checker.batch
    for index in range(1, min(length(batch, loop), _LOOP_OPERANDS)):
        item = element(batch, loop, index)
        if kind_of(batch, item) == Kind.LOCATION:
            scope, line = reference(batch, item, Field.SCOPE), scalar(batch, item, Field.LINE)
            _check_place(checker, function, item, scope, line)


@inlined
def _check_place(checker: Checker, function: Global, outer: int, scope: int, line: int) -> None:
    if end_of(checker.chains, outer) != function.subprogram:
        _blame(checker, Defect.WRONG_SUBPROGRAM, function.name, scope, line)


@inlined
def _check_record(checker: Checker, function: Global, record: DebugRecord) -> None:
    batch, variable = checker.batch, record.variable
    own, given = end_of(checker.chains, variable), end_of(checker.chains, record.scope)
    defect = Defect.NONE
    if own != given and own != NONE and given != NONE:
        defect = Defect.VARIABLE_OF_OTHER_SUBPROGRAM
    elif record.inlined_at == NONE and function.subprogram != NONE:
        argument = scalar(batch, variable, Field.ARG)
        if argument != 0 and map_setdefault(checker.arguments, argument, variable) != variable:
            defect = Defect.ARGUMENT_TWICE
    if defect != Defect.NONE:
        _blame(checker, defect, function.name, variable, scalar(batch, variable, Field.LINE))
    _check_fragment(checker, function, variable, record.expression)


@inlined
def _check_fragment(checker: Checker, owner: Global, variable: int, expression: int) -> None:
    batch = checker.batch
    offset, size = fragment_of(batch, expression)
    if size == NONE or scalar(batch, variable, Field.FLAGS) & Flag.ARTIFICIAL:
        return
    whole = size_of(checker.chains, variable)
    if whole != 0 and (size == whole or offset + size > whole):
        is_outside = offset + size > whole
        defect = Defect.FRAGMENT_OUTSIDE_VARIABLE if is_outside else Defect.FRAGMENT_COVERS_VARIABLE
        _blame(checker, defect, owner.name, variable, scalar(batch, variable, Field.LINE))


@kernel
def _blame(checker: Checker, defect: int, symbol: int, node: int, line: int) -> None:
    row = checker.modules.last()
    if row.defect == Defect.NONE:
        row.defect = defect
        row.symbol = symbol
        row.file = file_of(checker.batch, node)
        row.line = line


@inlined
def _is(batch: Batch, string: int, word: Vector[U8]) -> bool:
    offsets = batch.string_offsets
    is_as_long = string != NONE and offsets[string + 1] - offsets[string] == len(word)
    return is_as_long and _has(batch, string, word)


@kernel
def _has(batch: Batch, string: int, word: Vector[U8]) -> bool:
    offsets = batch.string_offsets
    end = min(offsets[string + 1], offsets[string] + _SIGNATURE_BYTES)
    for begin in range(offsets[string], end - len(word) + 1):
        matched = 0
        while matched < len(word) and batch.text[begin + matched] == word[matched]:
            matched += 1
        if matched == len(word):
            return True
    return False

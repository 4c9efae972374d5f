"""The constants that MLIR cannot convert, and what uses them.

MLIR 19 also follows a variable into its initialiser as it orders the constants to convert. If that
leads back to a constant under way, one is built before its part exists, which crashes.
"""

import numpy as np

from bcsurvey.analyses.mlir.checks.state import Code, applies, report
from bcsurvey.analyses.mlir.ledger import has_text
from bcsurvey.analyses.mlir.roots.blocks import is_reached
from bcsurvey.analyses.mlir.rules.problems import Problem
from bcsurvey.bitcode.batch import Global, Module
from bcsurvey.bitcode.ir_access import constant_part, global_of, part_count, value_kind
from bcsurvey.bitcode.kinds import GlobalKind, Opcode, TypeKind, ValueKind
from bcsurvey.bitcode.properties import Cast
from bcsurvey.kernels import NONE, inlined, kernel
from bcsurvey.kernels.hashing import map_clear, map_get, map_put

_UNSEEN, _OPEN = 255, 254
_REWALKS = 32  # For each value. Only a long ring of variables that nothing else uses needs more.

_PROBLEM_OF = np.zeros(len(ValueKind), np.uint8)
_PROBLEM_OF[ValueKind.BLOCK_ADDRESS] = Problem.BLOCK_ADDRESS
_PROBLEM_OF[ValueKind.DSO_LOCAL_EQUIVALENT] = Problem.DSO_LOCAL_EQUIVALENT
_PROBLEM_OF[ValueKind.NO_CFI] = Problem.NO_CFI
_PROBLEM_OF[ValueKind.PTRAUTH] = Problem.PTRAUTH
# Sets of kinds: all constants, and those that can be bad whatever their type.
_CONSTANTS = (1 << ValueKind.INLINE_ASM) - 1
_SUSPECTS = sum(
    1 << kind
    for kind in (ValueKind.GLOBAL, ValueKind.EXPRESSION, *_PROBLEM_OF.nonzero()[0].tolist())
)


@kernel
def survey_constants(code: Code, module: Module) -> None:
    """Most modules have no bad one, and then no operand needs a look."""
    code.base = module.values_begin
    code.has_bad_constants = False
    map_clear(code.addressed_blocks)
    odd_types = 0
    for index in range(module.types_begin, module.types_end):
        row = code.batch.types[index]
        odd_types += (row.kind == TypeKind.PPC_FP128) | row.is_scalable
    suspects = _CONSTANTS if odd_types else _SUSPECTS
    for value in range(module.values_begin, module.values_end):
        kind = code.batch.values[value].kind
        if suspects >> kind & 1:
            code.has_bad_constants |= _own_problem(code, value) != Problem.NONE
            if kind == ValueKind.BLOCK_ADDRESS:
                _note_block(code, value)
    if code.has_bad_constants or applies(code, Problem.SELF_POINTER):
        code.marks.assign(module.values_end - code.base, _UNSEEN)
        code.is_tangled.assign(module.values_end - code.base, False)
        code.rewalks = _REWALKS * len(code.marks)


@inlined
def check_initializer(code: Code, value: int) -> None:
    if value != NONE and (code.has_bad_constants or applies(code, Problem.SELF_POINTER)):
        _check_use(code, value, NONE)


@kernel
def check_operands(code: Code, function: Global) -> None:
    batch = code.batch
    for index in range(function.instructions_begin, function.instructions_end):
        callee, operation = batch.instructions[index].callee, batch.operations[index]
        is_by_name = callee >= 0 and batch.globals[callee].kind == GlobalKind.FUNCTION
        for use in range(operation.operands_begin + is_by_name, operation.operands_end):
            value = batch.uses[use]
            if NONE < value_kind(batch, value) < ValueKind.INLINE_ASM:
                _check_use(code, value, index)


@kernel
def _check_use(code: Code, value: int, instruction: int) -> None:
    crashes = _walk(code, value)
    report(code, code.marks[value - code.base], instruction, NONE)
    if crashes:
        report(code, Problem.SELF_POINTER, instruction, NONE)
    # Whether a cycle does harm depends on where it is entered, so each use walks it anew.
    for index in range(len(code.tangled)):
        code.rewalks -= 1 + part_count(code.batch, code.tangled[index])
    for index in range(len(code.tangled) if code.rewalks > 0 else 0):
        code.marks[code.tangled[index] - code.base] = _UNSEEN
        code.is_tangled[code.tangled[index] - code.base] = False
    code.has_bad_constants |= len(code.tangled) > 0
    code.tangled.clear()


@kernel
def _own_problem(code: Code, value: int) -> int:
    batch, row = code.batch, code.batch.values[value]
    problem = int(_PROBLEM_OF[row.kind])
    if row.kind == ValueKind.GLOBAL:
        symbol = batch.globals[row.payload]
        if symbol.kind == GlobalKind.FUNCTION and not has_text(batch, symbol.name):
            problem = Problem.NAMELESS_ADDRESS
        elif symbol.kind >= GlobalKind.ALIAS:
            problem = Problem.ALIAS_USE
    elif row.type != NONE and row.kind != ValueKind.UNDEFINED:
        if batch.types[row.type].kind == TypeKind.PPC_FP128:
            problem = Problem.PPC_FP128
        elif batch.types[row.type].is_scalable and row.kind != ValueKind.NULL:
            problem = Problem.SCALABLE_SHUFFLE
        elif row.kind == ValueKind.EXPRESSION:
            expression = batch.constants[row.payload]
            if expression.opcode == Opcode.CAST and expression.subcode == Cast.PTRTOADDR:
                problem = Problem.PTRTOADDR
    return problem if applies(code, problem) else Problem.NONE


@kernel
def _note_block(code: Code, address: int) -> None:
    batch, index = code.batch, constant_part(code.batch, address, 1)
    symbol = global_of(batch, constant_part(batch, address, 0))
    if symbol != NONE and value_kind(batch, index) == ValueKind.INDEX:
        block = batch.globals[symbol].blocks_begin + batch.values[index].payload
        map_put(code.addressed_blocks, block, 0)


@kernel
def check_addressed_blocks(code: Code, function: Global) -> None:
    batch = code.batch
    for index in range(function.blocks_begin, function.blocks_end):
        block = batch.blocks[index]
        if map_get(code.addressed_blocks, index) == NONE:
            continue
        if not is_reached(code.blocks, batch, code.symbol, block.instructions_begin):
            report(code, Problem.DEAD_BLOCK_ADDRESS, NONE, NONE)
        for row in range(block.instructions_begin, block.instructions_end):
            if batch.instructions[row].opcode == Opcode.LANDINGPAD:  # A tag is put ahead of it.
                report(code, Problem.LANDING_PAD_ADDRESS, row, NONE)


@inlined
def _walk(code: Code, root: int) -> bool:
    """Marks all that is new below a constant. Gives whether one needs a part that is under way."""
    crashes = False
    if code.marks[root - code.base] == _UNSEEN:
        _open(code, root)
    while len(code.stack) > 0:
        frame = code.stack.last()
        value, part = frame.value, _part(code, frame.value, frame.part)
        mark = Problem.NONE if part == NONE else code.marks[part - code.base]
        if part == NONE:
            _close(code, value)
        elif mark == _UNSEEN:
            _open(code, part)
        else:
            frame.part += 1
            # The address of a variable does not need its initialiser.
            crashes |= mark == _OPEN and code.batch.values[value].kind != ValueKind.GLOBAL
            if mark == _OPEN or code.is_tangled[part - code.base]:
                code.is_tangled[value - code.base] = True
    return crashes


@inlined
def _part(code: Code, value: int, index: int) -> int:
    row = code.batch.values[value]
    if row.kind != ValueKind.GLOBAL:
        return constant_part(code.batch, value, index)
    symbol = code.batch.globals[row.payload]
    is_followed = symbol.kind == GlobalKind.VARIABLE and applies(code, Problem.SELF_POINTER)
    return symbol.initializer if is_followed and index == 0 else NONE


@inlined
def _open(code: Code, value: int) -> None:
    code.marks[value - code.base] = _OPEN
    code.stack.push().value = value


@inlined
def _close(code: Code, value: int) -> None:
    problem = _own_problem(code, value)
    for index in range(part_count(code.batch, value)):
        part = constant_part(code.batch, value, index)
        if problem == Problem.NONE and part != NONE and code.marks[part - code.base] < _OPEN:
            problem = code.marks[part - code.base]
    code.marks[value - code.base] = problem
    if code.is_tangled[value - code.base]:
        code.tangled.append(value)
    code.stack.drop()

"""Visits a variable, or the blocks of a function that llc keeps."""

import numpy as np

from bcsurvey.analyses.spirv.code.calls import visit_call
from bcsurvey.analyses.spirv.code.constants import judge_initializer, judge_operand
from bcsurvey.analyses.spirv.code.instructions import concerns_of, judge_instruction, judge_result
from bcsurvey.analyses.spirv.code.state import Visit, block, symbol_of
from bcsurvey.analyses.spirv.lowering.pointer_rules import GENERIC_SPACE
from bcsurvey.analyses.spirv.names import word_of
from bcsurvey.analyses.spirv.problems import Problem
from bcsurvey.analyses.spirv.usage.ledger import begin_user, newness, use
from bcsurvey.analyses.spirv.usage.types import use_instruction, use_signature, use_variable
from bcsurvey.bitcode.batch import Global
from bcsurvey.bitcode.ir_access import has_body
from bcsurvey.bitcode.kinds import GlobalKind, Opcode, ValueKind
from bcsurvey.bitcode.properties import Linkage
from bcsurvey.kernels import NONE, inlined, kernel

# The marks of an operand: its type is still to be used, it may hold an address, it is there.
_NEW_TYPE, _ADDRESS, _PRESENT = 1, 2, 4
_MARKS = np.full(256, _PRESENT, np.int8)  # By ValueKind.
_MARKS[[ValueKind.GLOBAL, *range(ValueKind.AGGREGATE, ValueKind.PTRAUTH + 1)]] |= _ADDRESS

# By opcode and count of operands: the marks that matter, in a word that holds eight operands'.
_WORD = 8
_bytes = np.full((len(Opcode), _WORD + 2, _WORD), _ADDRESS, np.int8)
_bytes[[Opcode.CALL, Opcode.INVOKE, Opcode.CALLBR], :, 0] = 0  # The callee.
_bytes[Opcode.GETELEMENTPTR, :, 1:] |= _NEW_TYPE
_bytes[:, _WORD + 1] = _PRESENT  # There are more than the word shows.
_MASKS = (_bytes * np.tri(_WORD + 2, _WORD, -1, np.int8)).view("<i8")[..., 0].copy()


@kernel
def visit_global(visit: Visit, user: int) -> None:
    row = visit.batch.globals[user]
    begin_user(visit.uses, user)
    if row.kind == GlobalKind.VARIABLE:
        _visit_variable(visit, row)
    elif has_body(row):
        _visit_function(visit, row)
    symbol = symbol_of(visit, user)
    symbol.problem, symbol.culprit = visit.uses.worst.problem, user


@inlined
def _visit_variable(visit: Visit, variable: Global) -> None:
    if variable.is_intrinsic and word_of(visit.batch, variable.name) != NONE:  # llc skips these.
        return
    use_variable(visit.uses, variable)
    if variable.address_space == GENERIC_SPACE:
        block(visit, Problem.GENERIC_VARIABLE, NONE)
    if variable.initializer != NONE:
        judge_initializer(visit, variable.initializer)


@inlined
def _visit_function(visit: Visit, function: Global) -> None:
    use_signature(visit.uses, function)
    if function.linkage == Linkage.AVAILABLE_EXTERNALLY:
        block(visit, Problem.AVAILABLE_EXTERNALLY, NONE)
    if function.instructions_begin == function.instructions_end:
        return
    first_use, begin = _mark_operands(visit, function), function.instructions_begin
    _find_reached(visit, function)
    for number in range(function.blocks_end - function.blocks_begin):
        if not visit.is_reached[number]:
            row = visit.batch.blocks[function.blocks_begin + number]
            _visit_run(visit, begin, row.instructions_begin, first_use)
            begin = row.instructions_end
    end = visit.batch.blocks[function.blocks_end - 1].instructions_end
    _visit_run(visit, begin, end, first_use)


@kernel
def _find_reached(visit: Visit, function: Global) -> None:
    """llc makes each invoke a call, and then drops the blocks that nothing leads to."""
    batch, graph, pending = visit.batch, visit.batch.control_flow, visit.pending
    is_reached, first = visit.is_reached, function.blocks_begin
    is_reached.assign(function.blocks_end - first, False)
    is_reached[0] = True
    # In order, which memory favours. Only a block that is reached from a later one has to wait.
    for swept in range(first, function.blocks_end):
        source = swept
        while is_reached[source - first]:
            begin, end = graph.offsets[source], graph.offsets[source + 1]
            last = batch.blocks[source].instructions_end - 1
            if end > begin:
                end -= batch.instructions[last].opcode == Opcode.INVOKE
            for edge in range(begin, end):
                target = graph.targets[edge]
                if (target < swept) & (not is_reached[target - first]):
                    pending.append(target)
                is_reached[target - first] = True
            if len(pending) == 0:
                break
            source = pending.pop()


@kernel
def _mark_operands(visit: Visit, function: Global) -> int:
    """Gives the function's first use, from which `marks` counts."""
    batch = visit.batch
    first = batch.operations[function.instructions_begin].operands_begin
    count = batch.operations[function.instructions_end - 1].operands_end - first
    visit.marks.resize(count + _WORD)
    for number in range(count):
        # Instructions, which have two operands on average, can arrive during this loop.
        coming = function.instructions_begin + (number >> 1)
        batch.instructions.prefetch(coming)
        batch.operations.prefetch(coming)
        value = batch.values[batch.uses[first + number]]
        visit.marks[number] = _MARKS[value.kind] | newness(visit.uses, value.type) * _NEW_TYPE
    return first


@kernel
def _visit_run(visit: Visit, begin: int, end: int, first_use: int) -> None:
    """Most instructions add nothing. The tests for that are numbers, so as to take one branch."""
    batch, uses = visit.batch, visit.uses
    for index in range(begin, end):
        row, operation = batch.instructions[index], batch.operations[index]
        count = min(operation.operands_end - operation.operands_begin, _WORD + 1)
        marks = visit.marks.word_at(operation.operands_begin - first_use)
        marks &= _MASKS[row.opcode, count]
        new_types = newness(uses, row.type) | newness(uses, row.operand_type)
        concerns = concerns_of(visit, index)
        if marks | new_types | concerns | row.callee - NONE:
            uses.instruction = index
            if row.callee != NONE:
                visit_call(visit, row)
            elif new_types:
                use_instruction(uses, row)
            if concerns:
                judge_instruction(visit, index, row)
            if marks:
                first = operation.operands_begin + (row.callee != NONE)
                _visit_operands(visit, row.opcode, first, operation.operands_end)


@kernel
def _visit_operands(visit: Visit, opcode: int, first: int, end: int) -> None:
    batch = visit.batch
    if opcode == Opcode.GETELEMENTPTR:
        for place in range(first + 1, end):
            use(visit.uses, batch.values[batch.uses[place]].type)
    elif opcode == Opcode.RET:
        judge_result(visit, batch.uses[first])
    for place in range(first, end):
        if _MARKS[batch.values[batch.uses[place]].kind] & _ADDRESS:
            judge_operand(visit, batch.uses[place], opcode)

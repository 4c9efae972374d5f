"""Visits a variable, or the blocks of a function that llc keeps."""

from bcsurvey.analyses.spirv.code.calls import visit_call
from bcsurvey.analyses.spirv.code.constants import judge_initializer, judge_operand
from bcsurvey.analyses.spirv.code.instructions import HAS_RULE, judge_instruction
from bcsurvey.analyses.spirv.code.state import Visit, block, symbol_of
from bcsurvey.analyses.spirv.lowering.pointer_rules import GENERIC_SPACE
from bcsurvey.analyses.spirv.names import word_of
from bcsurvey.analyses.spirv.problems import Problem
from bcsurvey.analyses.spirv.usage.ledger import begin_user
from bcsurvey.analyses.spirv.usage.types import use_instruction, use_signature, use_variable
from bcsurvey.bitcode.batch import Global
from bcsurvey.bitcode.kinds import GlobalKind, Opcode, ValueKind
from bcsurvey.bitcode.properties import Linkage
from bcsurvey.kernels import NONE, inlined, kernel

_HOLDS_ADDRESSES = sum(
    1 << kind
    for kind in ValueKind
    if kind == ValueKind.GLOBAL or ValueKind.AGGREGATE <= kind <= ValueKind.PTRAUTH
)


@kernel
def visit_global(visit: Visit, user: int) -> None:
    row = visit.batch.globals[user]
    begin_user(visit.uses, user)
    if row.kind == GlobalKind.VARIABLE:
        _visit_variable(visit, row)
    elif row.kind == GlobalKind.FUNCTION and row.is_definition:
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
    _find_reached(visit, function)
    for number in range(function.blocks_end - function.blocks_begin):
        if visit.is_reached[number]:
            row = visit.batch.blocks[function.blocks_begin + number]
            for index in range(row.instructions_begin, row.instructions_end):
                _visit_instruction(visit, index)


@inlined
def _find_reached(visit: Visit, function: Global) -> None:
    """llc makes each invoke a call, and then drops the blocks that nothing leads to."""
    batch, graph, pending = visit.batch, visit.batch.control_flow, visit.pending
    visit.is_reached.assign(function.blocks_end - function.blocks_begin, False)
    visit.is_reached[0] = True
    pending.append(function.blocks_begin)
    while len(pending):
        source = pending.pop()
        begin, end = graph.offsets[source], graph.offsets[source + 1]
        last = batch.blocks[source].instructions_end - 1
        if end > begin and batch.instructions[last].opcode == Opcode.INVOKE:
            end -= 1
        for edge in range(begin, end):
            if not visit.is_reached[graph.targets[edge] - function.blocks_begin]:
                visit.is_reached[graph.targets[edge] - function.blocks_begin] = True
                pending.append(graph.targets[edge])


@inlined
def _visit_instruction(visit: Visit, index: int) -> None:
    batch, instruction = visit.batch, visit.batch.instructions[index]
    visit.uses.instruction = index
    first, end = batch.operations[index].operands_begin, batch.operations[index].operands_end
    if instruction.callee != NONE:
        visit_call(visit, instruction)
        first += 1
    else:
        use_instruction(visit.uses, instruction)
        if HAS_RULE[instruction.opcode]:
            judge_instruction(visit, index, instruction)
    for place in range(first, end):
        if _HOLDS_ADDRESSES >> batch.values[batch.uses[place]].kind & 1:
            judge_operand(visit, batch.uses[place], instruction.opcode)

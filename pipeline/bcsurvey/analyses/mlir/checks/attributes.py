"""Which attributes MLIR drops, from functions and from calls."""

from bcsurvey.analyses.mlir.checks.state import Code, report
from bcsurvey.analyses.mlir.ledger import lose
from bcsurvey.analyses.mlir.rules.losses import Lost
from bcsurvey.analyses.mlir.rules.problems import Problem
from bcsurvey.analyses.mlir.rules.recipes import Fate
from bcsurvey.bitcode.attribute_kinds import FUNCTION_SLOT, AttributeKind
from bcsurvey.bitcode.batch import Global, Module
from bcsurvey.kernels import NONE, inlined, kernel


@inlined
def check_function_attributes(code: Code, function: Global) -> None:
    fates = _fates(code, function.attributes)
    if fates & Fate.LOST_FROM_FUNCTION:
        lose(code.reach.ledger, Lost.PARAMETER_ATTRIBUTES, NONE)
    if fates & Fate.BREAKS_FUNCTION:
        report(code, Problem.DROPPED_ABI_ATTRIBUTE, NONE, NONE)


@inlined
def check_call_attributes(code: Code, index: int) -> None:
    call, fates = (
        code.batch.instructions[index],
        _fates(code, code.batch.operations[index].attributes),
    )
    code.reach.ledger.counts[Lost.CALL_ATTRIBUTES] += fates & Fate.LOST_FROM_CALL != 0
    # For the parameters of a known callee, LLVM falls back on the callee's own attributes.
    if fates & Fate.BREAKS_CALL and call.callee < 0:
        report(code, Problem.DROPPED_ABI_ATTRIBUTE, index, NONE)


@inlined
def has_later_attribute(code: Code, module: Module) -> bool:
    """Whether it has one that the profile's LLVM does not know."""
    batch, last = code.batch, 0
    for group in range(module.attribute_groups_begin, module.attribute_groups_end):
        row = batch.attribute_groups[group]
        for index in range(row.attributes_begin, row.attributes_end):
            last = max(last, batch.attributes[index].kind)
    return last > code.reach.rules.last_attribute


@inlined
def _fates(code: Code, attribute_list: int) -> int:
    return code.list_fates[attribute_list + 1]


@kernel
def find_fates(code: Code) -> None:
    """Those of every group of the batch, and then those of every list."""
    batch, rules, lists = code.batch, code.reach.rules, code.batch.attribute_lists
    for row in range(len(batch.attribute_groups)):
        group, fates = batch.attribute_groups[row], 0
        fate_of = rules.function_fates if group.slot == FUNCTION_SLOT else rules.parameter_fates
        for index in range(group.attributes_begin, group.attributes_end):
            kind, value = batch.attributes[index].kind, batch.attributes[index].value
            is_uncaptured = (kind == AttributeKind.CAPTURES) & (value == 0)
            fates |= fate_of[AttributeKind.NO_CAPTURE if is_uncaptured else kind]
        code.group_fates.append(fates)
    code.list_fates.append(0)
    for row in range(len(lists.offsets) - 1):
        fates = 0
        for edge in range(lists.offsets[row], lists.offsets[row + 1]):
            fates |= code.group_fates[lists.targets[edge]]
        code.list_fates.append(fates)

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
    if attribute_list == NONE:
        return 0
    if code.fates[attribute_list] == 0:
        code.fates[attribute_list] = _find_fates(code, attribute_list)
    return code.fates[attribute_list]


@kernel
def _find_fates(code: Code, attribute_list: int) -> int:
    batch, rules, lists = code.batch, code.reach.rules, code.batch.attribute_lists
    fates: int = Fate.KNOWN
    for edge in range(lists.offsets[attribute_list], lists.offsets[attribute_list + 1]):
        group = batch.attribute_groups[lists.targets[edge]]
        for index in range(group.attributes_begin, group.attributes_end):
            kind: int = batch.attributes[index].kind
            if kind == AttributeKind.CAPTURES and batch.attributes[index].value == 0:
                kind = AttributeKind.NO_CAPTURE
            is_whole = group.slot == FUNCTION_SLOT
            fates |= rules.function_fates[kind] if is_whole else rules.parameter_fates[kind]
    return fates

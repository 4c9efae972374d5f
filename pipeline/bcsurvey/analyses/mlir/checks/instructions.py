"""The instructions that MLIR refuses or changes."""

import numpy as np

from bcsurvey.analyses.mlir.checks.attributes import check_call_attributes
from bcsurvey.analyses.mlir.checks.state import Code, applies, report
from bcsurvey.analyses.mlir.ledger import lose
from bcsurvey.analyses.mlir.roots.blocks import order_blocks
from bcsurvey.analyses.mlir.rules.losses import Lost
from bcsurvey.analyses.mlir.rules.problems import Intrinsic, Problem
from bcsurvey.bitcode.access import sub_type, sub_type_count
from bcsurvey.bitcode.batch import INLINE_ASM_CALL, Global
from bcsurvey.bitcode.ir_access import global_of, operand_count, operand_of, value_kind
from bcsurvey.bitcode.kinds import Opcode, TypeKind, ValueKind
from bcsurvey.bitcode.properties import AtomicOperation, Cast, Ordering
from bcsurvey.kernels import NONE, inlined, kernel
from bcsurvey.kernels.hashing import map_clear, map_get, map_put

_PROBLEM_OF = np.zeros(len(Opcode), np.uint8)
_PROBLEM_OF[Opcode.CALLBR] = Problem.CALLBR
_PROBLEM_OF[Opcode.INDIRECTBR] = Problem.INDIRECTBR
_PROBLEM_OF[Opcode.VA_ARG] = Problem.VA_ARG
_PROBLEM_OF[[Opcode.CLEANUPPAD, Opcode.CATCHSWITCH]] = Problem.EXCEPTION_PAD
_IS_RARE = _PROBLEM_OF != Problem.NONE
_IS_RARE[[Opcode.SWITCH, Opcode.LANDINGPAD, Opcode.SHUFFLEVECTOR]] = True

_CALL_PROBLEM_OF = np.zeros(len(Intrinsic), np.uint8)
_CALL_PROBLEM_OF[Intrinsic.UNLISTED] = Problem.UNLISTED_INTRINSIC
_CALL_PROBLEM_OF[Intrinsic.STATEPOINT] = Problem.STATEPOINT
_CALL_PROBLEM_OF[Intrinsic.NEEDS_BUNDLE] = Problem.NEEDED_BUNDLE

_WORD_BITS = 64


@kernel
def check_instructions(code: Code, function: Global) -> None:
    batch = code.batch
    for index in range(function.instructions_begin, function.instructions_end):
        opcode, operation = batch.instructions[index].opcode, batch.operations[index]
        is_address = (opcode == Opcode.CAST) & (operation.subcode == Cast.PTRTOADDR)
        if (opcode == Opcode.CALL) | (opcode == Opcode.INVOKE):
            _check_call(code, index)
        elif _IS_RARE[opcode] | is_address | (operation.ordering != Ordering.NOT_ATOMIC):
            report(code, _problem_of(code, index), index, NONE)
    _check_bundles(code, function)
    if function.personality != NONE and applies(code, Problem.INVOKE_WITH_PHI):
        _check_invokes(code, function)


@inlined
def check_convention(code: Code, convention: int, instruction: int) -> None:
    kept = code.reach.rules.conventions
    if convention >= len(kept) or not kept[convention]:
        report(code, Problem.DROPPED_CONVENTION, instruction, NONE)


@inlined
def _check_call(code: Code, index: int) -> None:
    call = code.batch.instructions[index]
    is_invoke = call.opcode == Opcode.INVOKE
    if call.callee == INLINE_ASM_CALL:
        report(code, Problem.INVOKED_ASM if is_invoke else Problem.INLINE_ASM, index, NONE)
    elif call.callee < 0 or code.intrinsics[call.callee] == Intrinsic.NONE:
        check_convention(code, code.batch.operations[index].calling_convention, index)
        check_call_attributes(code, index)
    else:
        problem = _intrinsic_problem(code, call.callee, is_invoke)
        if problem != Problem.NONE:
            report(code, problem, index, code.batch.globals[call.callee].name)


@inlined
def _intrinsic_problem(code: Code, callee: int, is_invoke: bool) -> int:
    batch, intrinsic = code.batch, code.intrinsics[callee]
    if is_invoke:  # That is imported like any other, but a listed one's declaration is not.
        return Problem.INVOKED_INTRINSIC if intrinsic == Intrinsic.UNINVOKABLE else Problem.NONE
    if intrinsic == Intrinsic.ORDINARY:
        signature = batch.globals[callee].value_type
        for position in range(1, sub_type_count(batch, signature)):
            if batch.types[sub_type(batch, signature, position)].kind == TypeKind.METADATA:
                return Problem.METADATA_ARGUMENT
    return int(_CALL_PROBLEM_OF[intrinsic])


@kernel
def _problem_of(code: Code, index: int) -> int:
    batch, instruction = code.batch, code.batch.instructions[index]
    opcode = instruction.opcode
    if opcode == Opcode.CAST:
        return Problem.PTRTOADDR
    if opcode == Opcode.LANDINGPAD:
        return _clause_problem(code, index)
    if _PROBLEM_OF[opcode] != Problem.NONE or instruction.operand_type == NONE:
        return int(_PROBLEM_OF[opcode])
    operand = batch.types[instruction.operand_type]
    if opcode == Opcode.SWITCH and operand.size > _WORD_BITS:
        return _case_problem(code, index)
    if opcode == Opcode.SHUFFLEVECTOR and operand.is_scalable:
        return Problem.SCALABLE_SHUFFLE
    if opcode in (Opcode.LOAD, Opcode.STORE) and operand.kind == TypeKind.VECTOR:
        return Problem.ATOMIC_VECTOR_ACCESS
    if opcode == Opcode.ATOMICRMW and operand.kind == TypeKind.VECTOR:
        return Problem.ATOMIC_VECTOR_UPDATE
    is_sum = opcode == Opcode.ATOMICRMW and batch.operations[index].subcode != AtomicOperation.XCHG
    is_odd = operand.kind == TypeKind.INTEGER and operand.size not in (8, 16, 32, 64)
    return Problem.ATOMIC_WIDTH if is_sum and is_odd else Problem.NONE


@inlined
def _clause_problem(code: Code, pad: int) -> int:
    batch, problem = code.batch, Problem.NONE
    for position in range(operand_count(batch, pad)):
        clause = operand_of(batch, pad, position)
        if clause == NONE or batch.values[clause].type == NONE:
            continue
        clause_type = batch.types[batch.values[clause].type]
        if clause_type.kind == TypeKind.ARRAY:
            problem = Problem.EMPTY_FILTER if clause_type.size == 0 else problem
        elif value_kind(batch, clause) != ValueKind.NULL and global_of(batch, clause) == NONE:
            return Problem.CATCH_EXPRESSION
    return problem


@inlined
def _case_problem(code: Code, switch: int) -> int:
    """The export turns each case that is above 2**64 - 1, taken as unsigned, into that."""
    batch, offsets = code.batch, code.batch.string_offsets
    saturated = 0
    for position in range(1, operand_count(batch, switch)):
        case = operand_of(batch, switch, position)
        if value_kind(batch, case) == ValueKind.WIDE_INTEGER:
            if applies(code, Problem.WIDE_SWITCH):
                return Problem.WIDE_SWITCH
            words = batch.values[case].payload
            saturated += 8 * (offsets[words + 1] - offsets[words]) > _WORD_BITS
        elif value_kind(batch, case) == ValueKind.INTEGER:
            saturated += batch.values[case].payload < 0
    if saturated == 0:
        return Problem.NONE
    return Problem.CHANGED_CASE if saturated == 1 else Problem.MERGED_CASES


@inlined
def _check_bundles(code: Code, function: Global) -> None:
    batch = code.batch
    while code.bundle < len(batch.bundles):
        bundle = batch.bundles[code.bundle]
        if not function.instructions_begin <= bundle.instruction < function.instructions_end:
            return
        code.bundle += 1
        callee = batch.instructions[bundle.instruction].callee
        if callee < 0 or code.intrinsics[callee] != Intrinsic.ASSUME:
            report(code, Problem.DROPPED_BUNDLE, bundle.instruction, bundle.tag)
        elif not code.reach.rules.keeps_assumptions:
            lose(code.reach.ledger, Lost.ASSUMPTION, NONE)


@kernel
def _check_invokes(code: Code, function: Global) -> None:
    """MLIR 19 exports the values for the phis of an invoke's successors as more arguments."""
    batch, flow = code.batch, code.batch.control_flow
    _find_forwarded(code, function)
    order_blocks(code.blocks, batch, code.symbol)
    for place in range(len(code.blocks.post_order)):
        block = code.blocks.post_order[place]
        last = batch.blocks[block].instructions_end - 1
        if last < batch.blocks[block].instructions_begin:
            continue
        signature = batch.instructions[last].operand_type
        if batch.instructions[last].opcode != Opcode.INVOKE or signature == NONE:
            continue
        is_forwarded = map_get(code.forwarded, last) != NONE
        for edge in range(flow.offsets[block] + is_forwarded, flow.offsets[block + 1]):
            first = min(
                batch.blocks[flow.targets[edge]].instructions_begin, function.instructions_end - 1
            )
            if (
                batch.instructions[first].opcode == Opcode.PHI
                and not batch.types[signature].is_vararg
            ):
                report(code, Problem.INVOKE_WITH_PHI, last, NONE)


@inlined
def _find_forwarded(code: Code, function: Global) -> None:
    """For these the importer adds a block, which passes the values to the normal successor."""
    batch = code.batch
    map_clear(code.forwarded)
    for index in range(function.instructions_begin, function.instructions_end):
        is_phi = batch.instructions[index].opcode == Opcode.PHI
        for position in range(0, operand_count(batch, index) * is_phi, 2):
            value, block = (
                operand_of(batch, index, position),
                operand_of(batch, index, position + 1),
            )
            kinds = value_kind(batch, value), value_kind(batch, block)
            if kinds == (ValueKind.INSTRUCTION, ValueKind.BLOCK):
                definition = batch.values[value].payload
                if batch.blocks[batch.values[block].payload].instructions_end - 1 == definition:
                    map_put(code.forwarded, definition, 0)

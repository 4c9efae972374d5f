"""The rules for calls."""

from bcsurvey.analyses.spirv.callees import Check
from bcsurvey.analyses.spirv.code.state import Visit, block, need, refer, symbol_of
from bcsurvey.analyses.spirv.lowering.pointer_rules import CONSTANT_SPACE
from bcsurvey.analyses.spirv.names import CHECK_OF, NEEDS_OF, PROBLEM_OF
from bcsurvey.analyses.spirv.problems import Problem
from bcsurvey.analyses.spirv.usage.types import use_call, use_signature
from bcsurvey.analyses.spirv.vocabulary import Need
from bcsurvey.bitcode.access import sub_type, sub_type_count
from bcsurvey.bitcode.attribute_kinds import FUNCTION_SLOT, AttributeKind
from bcsurvey.bitcode.batch import INLINE_ASM_CALL, Batch, Instruction
from bcsurvey.bitcode.ir_access import (
    constant_of,
    find_attribute,
    operand_count,
    operand_of,
    value_kind,
)
from bcsurvey.bitcode.kinds import GlobalKind, Opcode, TypeKind, ValueKind
from bcsurvey.bitcode.properties import Visibility
from bcsurvey.kernels import NONE, inlined, kernel

_BRACE, _CLOBBER = b"{~"
_MEMSET_LENGTH = 3
_SATURATING = int.from_bytes(b"_sat", "little")


@inlined
def visit_call(visit: Visit, call: Instruction) -> None:
    batch, signature, callee = visit.batch, call.operand_type, call.callee
    if signature == NONE or batch.types[signature].kind != TypeKind.FUNCTION:
        return
    rule = NONE
    if call.opcode == Opcode.CALLBR:
        block(visit, Problem.UNSUPPORTED_INSTRUCTION, NONE)
    elif callee == INLINE_ASM_CALL:
        _judge_assembly(visit)
    elif callee >= 0:
        symbol = symbol_of(visit, callee)
        rule = symbol.rule
        if rule != NONE:
            _apply(visit, rule, call)
        elif symbol.last_user != visit.uses.user or signature != batch.globals[callee].value_type:
            _judge_callee(visit, callee)
        refer(visit, callee)
    use_call(visit.uses, call, Check.ALWAYS if rule == NONE else CHECK_OF[rule])


@inlined
def _judge_callee(visit: Visit, callee: int) -> None:
    batch, row = visit.batch, visit.batch.globals[callee]
    if row.kind == GlobalKind.IFUNC:
        block(visit, Problem.UNSUPPORTED_INSTRUCTION, callee)
    if row.kind != GlobalKind.FUNCTION:
        return
    use_signature(visit.uses, row)
    if row.visibility == Visibility.HIDDEN and not row.is_definition:
        block(visit, Problem.HIDDEN_DECLARATION, callee)
    kind = AttributeKind.NON_LAZY_BIND
    if visit.has_nonlazybind and find_attribute(batch, row.attributes, FUNCTION_SLOT, kind) != NONE:
        block(visit, Problem.NONLAZYBIND_CALLEE, callee)
    fits = operand_count(batch, visit.uses.instruction) == sub_type_count(batch, row.value_type)
    if not (fits or batch.types[row.value_type].is_vararg):
        block(visit, Problem.ARGUMENT_COUNT, callee)


@inlined
def _apply(visit: Visit, rule: int, call: Instruction) -> None:
    if CHECK_OF[rule] == Check.PRINTF:
        _judge_printf(visit, call)
    elif PROBLEM_OF[rule] | NEEDS_OF[rule] and _holds(visit, CHECK_OF[rule], call):
        if NEEDS_OF[rule]:
            need(visit, NEEDS_OF[rule], PROBLEM_OF[rule], call.callee)
        else:
            block(visit, PROBLEM_OF[rule], call.callee)


@kernel
def _judge_printf(visit: Visit, call: Instruction) -> None:
    """It is safe in the last function, and in the copy that clang makes of a kernel."""
    batch, target, user = visit.batch, visit.uses.plain.target, visit.batch.globals[visit.uses.user]
    pointer = sub_type(batch, call.operand_type, 1)
    is_relaxed = target.enabled & Need.SPV_EXT_relaxed_printf_string_address_space
    if is_relaxed or target.is_shader or pointer == NONE:
        return
    is_last = user.instructions_end - user.instructions_begin == visit.last_length
    if batch.types[pointer].size == CONSTANT_SPACE and not is_last:
        block(visit, Problem.PRINTF_AT_RISK, call.callee)


@kernel
def _holds(visit: Visit, check: int, call: Instruction) -> bool:
    batch, signature = visit.batch, call.operand_type
    result, argument = sub_type(batch, signature, 0), sub_type(batch, signature, 1)
    if check == Check.ZERO_LENGTH:
        length = operand_of(batch, visit.uses.instruction, _MEMSET_LENGTH)
        return value_kind(batch, length) == ValueKind.INTEGER and batch.values[length].payload == 0
    if check == Check.LONG_RESULT:
        return batch.types[result].kind == TypeKind.INTEGER and batch.types[result].size == 64
    scalar = argument
    if argument != NONE and batch.types[argument].kind == TypeKind.VECTOR:
        scalar = sub_type(batch, argument, 0)
    is_integer = scalar != NONE and batch.types[scalar].kind == TypeKind.INTEGER
    if check == Check.INTEGER_ARGUMENT:
        return is_integer and batch.types[scalar].size > 1
    if check == Check.SAME_INTEGER_TYPE:
        is_same = is_integer and result == argument
        return is_same and not _saturates(batch, batch.globals[call.callee].name)
    return True


@inlined
def _saturates(batch: Batch, name: int) -> bool:
    last_four = 0
    for index in range(batch.string_offsets[name], batch.string_offsets[name + 1]):
        last_four = last_four >> 8 | batch.text[index] << 24
        if last_four == _SATURATING:
            return True
    return False


@kernel
def _judge_assembly(visit: Visit) -> None:
    """A constraint that names a register is beyond the extension too."""
    batch = visit.batch
    need(visit, Need.AsmINTEL | Need.SPV_INTEL_inline_assembly, Problem.INLINE_ASSEMBLY, NONE)
    row = constant_of(batch, operand_of(batch, visit.uses.instruction, 0))
    text = NONE if row == NONE else batch.constants[row].constraints
    if text != NONE:
        before = 0
        for index in range(batch.string_offsets[text], batch.string_offsets[text + 1]):
            if batch.text[index] == _BRACE and before != _CLOBBER:
                block(visit, Problem.MACHINE_ASSEMBLY, NONE)
            before = batch.text[index]

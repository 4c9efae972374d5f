"""Takes the operands of an instruction that has a form, and works out its types."""

from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.batch import Operation
from bcsurvey.bitcode.codes import FunctionCode
from bcsurvey.bitcode.forms import INSTRUCTION_STEPS, Role
from bcsurvey.bitcode.kinds import Opcode, TypeKind
from bcsurvey.bitcode.reading.control_flow import is_switch_with_ranges, take_switch_with_ranges
from bcsurvey.bitcode.reading.operands import take_operands
from bcsurvey.bitcode.reading.state import State, sync_scope
from bcsurvey.bitcode.reading.type_table import derived_type, member_type, shaped_like
from bcsurvey.kernels import NONE, cold, inlined, kernel

_CMPXCHG_WITH_WEAK = 8


@cold
def take_rare_instruction(state: State, operation: Operation, opcode: int) -> tuple[int, int]:
    """Gives the type of the result and the `operand_type`."""
    take_form(state)
    numbers = state.taken.numbers
    operation.subcode = numbers[Role.SUBCODE]
    operation.flags = numbers[Role.FLAGS]
    operation.alignment = numbers[Role.ALIGNMENT]
    operation.ordering = numbers[Role.ORDERING]
    operation.failure_ordering = numbers[Role.FAILURE_ORDERING]
    operation.is_volatile = numbers[Role.VOLATILE] != 0
    operation.sync_scope = sync_scope(state, numbers[Role.SYNC_SCOPE])
    if state.cursor.code == FunctionCode.LANDINGPAD_OLD and state.keeps_operands:
        personality = state.batch.uses[operation.operands_begin]  # It is the function's now.
        operation.operands_begin += 1
        if personality < len(state.batch.values):
            state.batch.globals[state.function].personality = personality
    return _types(state, opcode)


@kernel
def take_form(state: State) -> None:
    if is_switch_with_ranges(state):
        take_switch_with_ranges(state)
    else:
        take_operands(state, INSTRUCTION_STEPS[state.cursor.code])


@inlined
def _types(state: State, opcode: int) -> tuple[int, int]:
    named, types = state.taken.type, state.taken.value_types
    if opcode in (Opcode.CATCHPAD, Opcode.CLEANUPPAD, Opcode.CATCHSWITCH):
        return derived_type(state, TypeKind.TOKEN, 0, NONE), NONE
    if opcode <= Opcode.CALLBR:
        return NONE, types[0] if len(types) else named
    if opcode in (Opcode.LANDINGPAD, Opcode.FENCE):
        return named, NONE
    if opcode == Opcode.VA_ARG:
        return named, named
    result = first = types[0]
    if opcode in (Opcode.ATOMICRMW, Opcode.CMPXCHG):  # In old files only the pointer has a type.
        result = first = types[1] if len(types) > 1 else sub_type(state.batch, first, 0)
    if opcode == Opcode.CMPXCHG and _gives_flag(state):
        result = derived_type(state, TypeKind.LITERAL_STRUCT, state.boolean, first)
    elif opcode == Opcode.EXTRACTVALUE:
        for use in range(state.taken.first_use + 1, len(state.batch.uses)):
            result = member_type(state, result, state.loose_values[~state.batch.uses[use]].payload)
    elif opcode == Opcode.EXTRACTELEMENT:
        result = sub_type(state.batch, first, 0)
    elif opcode == Opcode.SHUFFLEVECTOR:
        result = shaped_like(state, types[1], sub_type(state.batch, first, 0))
    return result, first


@inlined
def _gives_flag(state: State) -> bool:
    """A cmpxchg has given one since it could be weak."""
    cursor = state.cursor
    return cursor.code != FunctionCode.CMPXCHG_OLD or len(cursor.record) >= _CMPXCHG_WITH_WEAK

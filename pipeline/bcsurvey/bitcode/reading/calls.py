"""Takes the operands of a call, an invoke or a callbr, and the bundles before it."""

from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.batch import INDIRECT_CALL, INLINE_ASM_CALL, Operation
from bcsurvey.bitcode.bitstream import operand
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.bitcode.forms import INSTRUCTION_STEPS, Role
from bcsurvey.bitcode.kinds import Opcode, TypeKind, ValueKind, Writing
from bcsurvey.bitcode.properties import Cast, TailCall
from bcsurvey.bitcode.reading.attributes import attribute_list
from bcsurvey.bitcode.reading.operands import (
    block_at,
    take_operands,
    take_successor,
    take_successors,
    take_value,
    use_value,
)
from bcsurvey.bitcode.reading.state import State, type_at
from bcsurvey.bitcode.reading.type_table import type_kind
from bcsurvey.bitcode.reading.values import metadata_at, use_loose_value
from bcsurvey.kernels import NONE, cold, inlined, kernel

# The markers: a calling convention, and bits that say what follows.
_CONVENTION_BITS = 0x3FF
_TAIL, _MUSTTAIL, _NOTAIL = 1, 1 << 14, 1 << 16
_INVOKE_HAS_TYPE, _HAS_TYPE, _HAS_FLAGS = 1 << 13, 1 << 15, 1 << 17


@inlined
def take_callee(state: State, operation: Operation, opcode: int) -> tuple[int, int, int]:
    """`attributes markers (flags? or destinations) type? value`, which the arguments follow.

    Gives the callee, the function type and the index of the first argument.
    """
    markers, index = operand(state.cursor, 1), 2
    operation.attributes = attribute_list(state, state.cursor.record[0])
    operation.calling_convention = markers >> (opcode != Opcode.INVOKE) & _CONVENTION_BITS
    if opcode == Opcode.CALL:
        tail = TailCall.MUSTTAIL if markers & _MUSTTAIL else markers & _TAIL
        operation.subcode = TailCall.NOTAIL if markers & _NOTAIL else tail
        if markers & _HAS_FLAGS:
            operation.flags, index = operand(state.cursor, index), index + 1
    else:
        index = take_destinations(state, opcode)
    function_type = NONE
    if markers & (_INVOKE_HAS_TYPE if opcode == Opcode.INVOKE else _HAS_TYPE):
        function_type, index = type_at(state, index), index + 1
    pointer, index = take_value(state, index)
    if function_type == NONE:  # Before LLVM 3.7.
        function_type = sub_type(state.batch, pointer, 0)
    if type_kind(state, function_type) != TypeKind.FUNCTION:
        raise DamagedBitcodeError("a call of something that is no function")
    return _callee(state, state.batch.uses.last()), function_type, index


@cold
def take_destinations(state: State, opcode: int) -> int:
    """Those of an invoke or a callbr. Gives the index after them."""
    take_successor(state, 2)
    if opcode == Opcode.CALLBR:
        return take_successors(state, 3)
    take_successor(state, 3)
    return 4


@inlined
def _callee(state: State, value: int) -> int:
    batch = state.batch
    if value < len(batch.values) and batch.values[value].kind == ValueKind.EXPRESSION:
        # Typed pointers needed a cast to call a function by another type. LLVM now drops it.
        expression = batch.constants[batch.values[value].payload]
        if expression.opcode == Opcode.CAST and expression.subcode == Cast.BITCAST:
            value = batch.uses[expression.operands_begin]
    if value >= len(batch.values):
        return INDIRECT_CALL
    if batch.values[value].kind == ValueKind.GLOBAL:
        return batch.values[value].payload
    return INLINE_ASM_CALL if batch.values[value].kind == ValueKind.INLINE_ASM else INDIRECT_CALL


@inlined
def take_arguments(state: State, function_type: int, index: int) -> None:
    """Only those that `...` stands for are written with their type."""
    graph = state.batch.type_graph
    for edge in range(graph.offsets[function_type] + 1, graph.offsets[function_type + 1]):
        parameter = graph.targets[edge]
        kind = state.batch.types[parameter].kind
        if kind == TypeKind.METADATA:
            use_loose_value(state, parameter, ValueKind.METADATA, metadata_at(state, index))
        elif kind == TypeKind.LABEL:
            use_loose_value(state, parameter, ValueKind.BLOCK, block_at(state, index))
        else:
            use_value(state, index, Writing.RELATIVE)
        index += 1
    while index < len(state.cursor.record):
        _, index = take_value(state, index)


@kernel
def read_bundle(state: State) -> None:
    """It comes before its call."""
    take_operands(state, INSTRUCTION_STEPS[state.cursor.code])
    tag = state.taken.numbers[Role.SUBCODE]
    if not 0 <= tag < len(state.bundle_tags):
        raise DamagedBitcodeError("an operand bundle with a tag that does not exist")
    bundle = state.batch.bundles.push()
    bundle.instruction, bundle.tag = len(state.batch.instructions), state.bundle_tags[tag]
    bundle.operands_begin, bundle.operands_end = state.taken.first_use, len(state.batch.uses)

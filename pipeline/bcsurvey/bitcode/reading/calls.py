"""Reads what a call, an invoke or a callbr has beyond its form: callee, arguments and bundles."""

from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.batch import INDIRECT_CALL, INLINE_ASM_CALL
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.bitcode.forms import INSTRUCTION_STEPS, WHOLE, Role
from bcsurvey.bitcode.kinds import Opcode, TypeKind, ValueKind, Writing
from bcsurvey.bitcode.properties import Cast
from bcsurvey.bitcode.reading.operands import block_at, take_rare_operands, take_value
from bcsurvey.bitcode.reading.state import State
from bcsurvey.bitcode.reading.type_table import type_kind
from bcsurvey.bitcode.reading.values import metadata_at, use_loose_value, value_at
from bcsurvey.kernels import NONE, inlined, kernel


@inlined
def function_type_of(state: State) -> int:
    """Before LLVM 3.7, only the callee's type gives it."""
    function_type = state.taken.type
    if function_type == NONE:
        function_type = sub_type(state.batch, state.taken.value_types[0], 0)
    if type_kind(state, function_type) != TypeKind.FUNCTION:
        raise DamagedBitcodeError("a call of something that is no function")
    return function_type


@inlined
def callee_of(state: State) -> int:
    batch = state.batch
    value = batch.uses[state.taken.first_use]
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
            state.batch.uses.append(value_at(state, index, Writing.RELATIVE))
        index += 1
    while index < len(state.cursor.record):
        index = take_value(state, index)


@kernel
def read_bundle(state: State) -> None:
    """It comes before its call."""
    take_rare_operands(state, INSTRUCTION_STEPS[WHOLE, state.cursor.code])
    tag = state.taken.numbers[Role.SUBCODE]
    if not 0 <= tag < len(state.bundle_tags):
        raise DamagedBitcodeError("an operand bundle with a tag that does not exist")
    bundle = state.batch.bundles.push()
    bundle.instruction, bundle.tag = len(state.batch.instructions), state.bundle_tags[tag]
    bundle.operands_begin, bundle.operands_end = state.taken.first_use, len(state.batch.uses)

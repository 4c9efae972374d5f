"""Ends a basic block at its terminator, whose successors are in the graph by then."""

from bcsurvey.bitcode.bits import unrotate_sign
from bcsurvey.bitcode.bitstream import operand
from bcsurvey.bitcode.codes import FunctionCode
from bcsurvey.bitcode.kinds import Opcode, ValueKind, Writing
from bcsurvey.bitcode.reading.operands import (
    counted_end,
    forget_operands,
    take_successor,
    use_value,
)
from bcsurvey.bitcode.reading.state import State, type_at
from bcsurvey.bitcode.reading.values import use_loose_value
from bcsurvey.kernels import inlined, kernel

_SWITCH_MAGIC = 0x4B5


@kernel
def end_block(state: State, opcode: int) -> None:
    batch = state.batch
    if opcode == Opcode.CATCHSWITCH:
        _put_unwinding_first(state)
    is_first = len(batch.blocks) == state.first_block
    function_begin = batch.globals[state.function].instructions_begin
    begin = function_begin if is_first else batch.blocks.last().instructions_end
    block = batch.blocks.push()
    block.instructions_begin = begin
    block.instructions_end = len(batch.instructions)
    batch.control_flow.offsets.append(len(batch.control_flow.targets))


@kernel
def _put_unwinding_first(state: State) -> None:
    """Where a catchswitch unwinds to is written after its handlers, and counts before them."""
    targets, first = state.batch.control_flow.targets, state.batch.control_flow.offsets.last()
    if counted_end(state, 1) < len(state.cursor.record):
        for edge in range(len(targets) - 1, first, -1):
            targets[edge - 1], targets[edge] = targets[edge], targets[edge - 1]


@inlined
def is_switch_with_ranges(state: State) -> bool:
    """LLVM 3.2 and 3.3 wrote a switch in a form of their own, which starts with a magic number."""
    return (
        state.cursor.code == FunctionCode.SWITCH and operand(state.cursor, 0) >> 16 == _SWITCH_MAGIC
    )


@kernel
def take_switch_with_ranges(state: State) -> None:
    """Its cases are plain numbers. A range of them, or one wider than 64 bits, is UNKNOWN."""
    forget_operands(state)
    state.taken.type = type_at(state, 1)
    is_wide = state.batch.types[state.taken.type].size > 64
    use_value(state, 2, Writing.RELATIVE)
    take_successor(state, 3)
    index = 5
    for _ in range(counted_end(state, 4) - 5):
        first, items = index + 1, counted_end(state, index) - index - 1
        index = first
        for _ in range(items):
            bounds = 1 if operand(state.cursor, index) else 2
            index += 1
            for _ in range(bounds):
                index = counted_end(state, index) if is_wide else index + 1
        take_successor(state, index)
        kind = ValueKind.INTEGER if index == first + 2 and not is_wide else ValueKind.UNKNOWN
        case = unrotate_sign(state.cursor.record[index - 1])
        use_loose_value(state, state.taken.type, kind, case)
        index += 1

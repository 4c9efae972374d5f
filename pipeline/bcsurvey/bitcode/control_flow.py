"""Ends a basic block at its terminator, and takes its successors in LLVM's order."""

from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.bitcode.instructions import is_switch_with_ranges
from bcsurvey.bitcode.kinds import Opcode
from bcsurvey.bitcode.operands import remaining, skip, take, take_count, take_type
from bcsurvey.bitcode.state import State, current_module
from bcsurvey.kernels import inlined, kernel


@kernel
def end_block(state: State, opcode: int) -> None:
    state.next_operand = 0
    _read_successors(state, opcode)
    batch = state.batch
    is_first = len(batch.blocks) == state.first_block
    function_begin = batch.globals[state.function].instructions_begin
    begin = function_begin if is_first else batch.blocks.last().instructions_end
    block = batch.blocks.push()
    block.instructions_begin = begin
    block.instructions_end = len(batch.instructions)
    batch.control_flow.offsets.append(len(batch.control_flow.targets))


@kernel
def _read_successors(state: State, opcode: int) -> None:
    if opcode == Opcode.BR:
        _take_successors(state, 1 if remaining(state) == 1 else 2)
    elif opcode in (Opcode.INVOKE, Opcode.INDIRECTBR):
        skip(state, 2)
        _take_successors(state, 2 if opcode == Opcode.INVOKE else remaining(state))
    elif is_switch_with_ranges(state, opcode):
        _read_switch_with_ranges(state)
    elif opcode == Opcode.SWITCH:
        _read_switch(state)
    elif opcode in (Opcode.CLEANUPRET, Opcode.CATCHRET):
        skip(state, 1)
        _take_successors(state, remaining(state))
    elif opcode == Opcode.CALLBR:
        skip(state, 2)
        _take_successors(state, 1)
        _take_successors(state, take_count(state))
    elif opcode == Opcode.CATCHSWITCH:  # Where it unwinds to is written last, and counts first.
        skip(state, 1)
        handlers = take_count(state)
        skip(state, handlers)
        _take_successors(state, remaining(state))
        state.next_operand = 2
        _take_successors(state, handlers)


@inlined
def _read_switch(state: State) -> None:
    skip(state, 2)
    _take_successors(state, 1)
    while remaining(state):
        case = take(state)
        if 0 <= case < len(state.values) and state.values[case].is_wide:
            current_module(state).has_wide_case = True
        _take_successors(state, 1)


@kernel
def _read_switch_with_ranges(state: State) -> None:
    skip(state, 1)
    is_wide = state.batch.types[take_type(state)].size > 64
    skip(state, 1)
    _take_successors(state, 1)
    for _ in range(take_count(state)):
        for _ in range(take_count(state)):
            is_single_value = take(state) != 0
            for _ in range(1 if is_single_value else 2):
                skip(state, take_count(state) if is_wide else 1)
        _take_successors(state, 1)


@kernel
def _take_successors(state: State, count: int) -> None:
    for _ in range(count):
        block = take(state)
        if not 0 <= block < state.declared_blocks:
            raise DamagedBitcodeError("a branch to a block that does not exist")
        state.batch.control_flow.targets.append(state.first_block + block)

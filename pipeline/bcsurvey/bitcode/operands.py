"""Takes the operands of an instruction's record in turn."""

from bcsurvey.bitcode.bitstream import operand
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.bitcode.state import State, type_at
from bcsurvey.kernels import NONE, inlined

_LOW_32_BITS = 0xFFFFFFFF


@inlined
def remaining(state: State) -> int:
    return len(state.cursor.record) - state.next_operand


@inlined
def skip(state: State, count: int) -> None:
    state.next_operand += count


@inlined
def take(state: State) -> int:
    skip(state, 1)
    return operand(state.cursor, state.next_operand - 1)


@inlined
def take_type(state: State) -> int:
    skip(state, 1)
    return type_at(state, state.next_operand - 1)


@inlined
def take_value(state: State) -> int:
    """A value id, which may lie ahead. Since version 1 it counts back from the next free one."""
    written = take(state) & _LOW_32_BITS
    return (len(state.values) - written) & _LOW_32_BITS if state.version else written


@inlined
def take_typed_value(state: State) -> tuple[int, int]:
    """A value's id, or NONE if it lies ahead, and its type, which only then is written."""
    value = take_value(state)
    if value < len(state.values):
        return value, state.values[value].type
    return NONE, take_type(state)


@inlined
def take_value_type(state: State) -> int:
    return take_typed_value(state)[1]


@inlined
def take_count(state: State) -> int:
    """An operand that says how many of the following ones belong together."""
    count = take(state)
    if not 0 <= count <= remaining(state):
        raise DamagedBitcodeError("a record with too few operands")
    return count

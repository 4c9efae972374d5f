"""Turns the value ids of a file into rows of `batch.values`.

Ids count the module's values and then the current function's, so a row is known before its value
is. What has no id, such as a block, waits as a loose value until its scope ends.
"""

from bcsurvey.bitcode.bits import unrotate_sign
from bcsurvey.bitcode.bitstream import operand
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.bitcode.kinds import ValueKind, Writing
from bcsurvey.bitcode.reading.state import State, known_metadata_id
from bcsurvey.kernels import NONE, cold, inlined, kernel

_LOW_32_BITS = 0xFFFFFFFF
_BEYOND_ANY_ROW = 0x7FFFFFFF


@inlined
def begin_local_values(state: State) -> None:
    state.first_local_value = len(state.batch.values)
    state.value_gap = state.first_local_value - state.value_offset - state.shared_values
    is_plain = state.version != 0 and not state.keeps_mentions
    state.lowest_reach = state.value_offset + state.value_gap if is_plain else _BEYOND_ANY_ROW


@inlined
def add_value(state: State, type_id: int, kind: int, payload: int) -> None:
    value = state.batch.values.push()
    value.type = type_id
    value.kind = kind
    value.payload = payload


@inlined
def use_loose_value(state: State, type_id: int, kind: int, payload: int) -> None:
    state.batch.uses.append(~len(state.loose_values))
    value = state.loose_values.push()
    value.type = type_id
    value.kind = kind
    value.payload = payload


@inlined
def value_row(state: State, number: int) -> int:
    """It may lie ahead, or never come."""
    number &= _LOW_32_BITS
    gap = state.value_gap & -(number >= state.shared_values)
    return min(number + state.value_offset + gap, _BEYOND_ANY_ROW)


@inlined
def value_at(state: State, index: int, writing: int) -> int:
    """The row of the value that an operand of the current record names."""
    if writing != Writing.RELATIVE:
        return value_row(state, _number_at(state, index, writing, False))
    distance = operand(state.cursor, index)
    row = len(state.batch.values) - distance
    if distance <= 0 or row < state.lowest_reach:
        return _unusual_value_at(state, index)
    return row - (state.value_gap & -(row < state.first_local_value))


@cold
def _unusual_value_at(state: State, index: int) -> int:
    return value_row(state, _number_at(state, index, Writing.RELATIVE, False))


@inlined
def metadata_at(state: State, index: int) -> int:
    """A call's `metadata` argument, whose id is written as if it were a value's."""
    return known_metadata_id(state, _number_at(state, index, Writing.RELATIVE, True))


@inlined
def _number_at(state: State, index: int, writing: int, is_metadata: bool) -> int:
    number = operand(state.cursor, index)
    if state.version == 0:
        writing = Writing.ABSOLUTE
    if writing != Writing.ABSOLUTE:
        distance = unrotate_sign(number) if writing == Writing.SIGNED else number
        number = (_next_number(state) - distance) & _LOW_32_BITS
    if state.keeps_mentions:
        _mention(state, index, number, writing, is_metadata)
    return number


@inlined
def _next_number(state: State) -> int:
    return len(state.batch.values) - state.value_offset - state.value_gap


@cold
def _mention(state: State, index: int, number: int, writing: int, is_metadata: bool) -> None:
    mention = state.batch.mentions.push()
    mention.record, mention.position = state.cursor.record_begin, index
    mention.number, mention.next_value = number, _next_number(state)
    mention.writing, mention.is_metadata = writing, is_metadata


@kernel
def settle_uses(state: State) -> None:
    """Ends the values of the module or of a function, and gives the loose ones their rows."""
    values, uses = state.batch.values, state.batch.uses
    end, highest = len(values), NONE
    for index in range(state.settled_uses, len(uses)):
        highest = max(highest, uses[index])
    if highest >= end:
        _use_unknown_values(state, end)
    values.extend(state.loose_values, 0, len(state.loose_values))
    for index in range(state.settled_uses, len(uses)):
        uses[index] = uses[index] if uses[index] >= 0 else end + ~uses[index]
    state.loose_values.clear()
    state.settled_uses = len(uses)


@kernel
def _use_unknown_values(state: State, end: int) -> None:
    if not state.has_lost_values:
        raise DamagedBitcodeError("an operand that is a value that does not exist")
    uses = state.batch.uses
    for index in range(state.settled_uses, len(uses)):
        if uses[index] >= end:
            use_loose_value(state, NONE, ValueKind.UNKNOWN, 0)
            uses[index] = uses.pop()

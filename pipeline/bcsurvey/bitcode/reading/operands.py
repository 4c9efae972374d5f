"""Takes the operands of an instruction or constant record, as its form in `forms.py` says.

Values go to `batch.uses`, successors to `batch.control_flow`, and the rest to `state.taken`.
"""

from bcsurvey.bitcode.bitstream import operand
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.bitcode.forms import FOLLOWING, LEAST, MARKER, NUMBERS, OTHERWISE, ROLE, Role
from bcsurvey.bitcode.kinds import ValueKind, Writing
from bcsurvey.bitcode.reading.state import State, add_packed_string, type_at
from bcsurvey.bitcode.reading.values import metadata_at, use_loose_value, value_at
from bcsurvey.kernels import NONE, inlined, kernel

SYSTEM_SCOPE = 1
_BUNDLED_METADATA = 0x80000000


@inlined
def take_operands(state: State, step: int) -> int:
    """Starts at a form's first step, and gives the index of the first operand that is left."""
    record, numbers = state.cursor.record, state.taken.numbers
    forget_operands(state)
    index = 0
    while True:
        if len(record) - index < LEAST[step] or ~numbers[Role.MARKERS] & MARKER[step]:
            step = int(OTHERWISE[step])
            continue
        role = ROLE[step]
        if role < NUMBERS:
            numbers[role] = record[index]
            index += 1
        elif role == Role.VALUE:
            index = take_value(state, index)
        elif role == Role.END:
            return index
        else:
            index = _take_other(state, role, index)
        step = int(FOLLOWING[step])


@kernel
def take_rare_operands(state: State, step: int) -> None:
    """One copy of the loop for all but the instructions."""
    take_operands(state, step)


@inlined
def forget_operands(state: State) -> None:
    taken = state.taken
    for role in range(NUMBERS):
        taken.numbers[role] = 0
    taken.numbers[Role.SYNC_SCOPE] = SYSTEM_SCOPE
    taken.type = NONE
    taken.value_types.clear()
    taken.first_use = len(state.batch.uses)


@inlined
def take_value(state: State, index: int) -> int:
    """Takes a VALUE, and gives the index after it, as the following all do."""
    value = value_at(state, index, Writing.RELATIVE)
    state.batch.uses.append(value)
    if value < len(state.batch.values):
        state.taken.value_types.append(state.batch.values[value].type)
        return index + 1
    if state.has_lost_values:  # It only seems to lie ahead.
        return index + 1
    state.taken.value_types.append(type_at(state, index + 1))
    return index + 2


@inlined
def _take_other(state: State, role: int, index: int) -> int:
    if role == Role.TYPE:
        state.taken.type = type_at(state, index)
    elif role == Role.RELATIVE:
        state.batch.uses.append(value_at(state, index, Writing.RELATIVE))
    elif role == Role.SUCCESSOR:
        state.batch.control_flow.targets.append(block_at(state, index))
    elif role == Role.ABSOLUTE:
        state.batch.uses.append(value_at(state, index, Writing.ABSOLUTE))
    elif role == Role.SIGNED:
        state.batch.uses.append(value_at(state, index, Writing.SIGNED))
    elif role == Role.PREDECESSOR:
        use_loose_value(state, NONE, ValueKind.BLOCK, block_at(state, index))
    else:
        return _take_rare(state, role, index)
    return index + 1


@kernel
def _take_rare(state: State, role: int, index: int) -> int:
    record, taken = state.cursor.record, state.taken
    if role == Role.MISSING:
        raise DamagedBitcodeError("a record with too few operands")
    if role == Role.INDEX:
        use_loose_value(state, NONE, ValueKind.INDEX, record[index])
        return index + 1
    if role == Role.BUNDLED:
        return _take_bundled(state, index)
    if role == Role.TYPE_IF_ODD:
        taken.type = type_at(state, index) if len(record) % 2 else NONE
        return index + len(record) % 2
    if role == Role.RANGE:
        end = range_end(state, index + 1, record[index])
        taken.text = add_packed_string(state, index + 1, end, 8)
        return end
    end = counted_end(state, index)
    if role == Role.TEXT:
        taken.text = add_packed_string(state, index + 1, end, 1)
    elif role == Role.CONSTRAINTS:
        taken.constraints = add_packed_string(state, index + 1, end, 1)
    else:
        for place in range(index + 1, end):
            state.batch.control_flow.targets.append(block_at(state, place))
    return end


@inlined
def _take_bundled(state: State, index: int) -> int:
    if state.cursor.record[index] != _BUNDLED_METADATA:
        return take_value(state, index)
    use_loose_value(state, NONE, ValueKind.METADATA, metadata_at(state, index + 1))
    return index + 2


@inlined
def block_at(state: State, index: int) -> int:
    block = operand(state.cursor, index)
    if not 0 <= block < state.declared_blocks:
        raise DamagedBitcodeError("a branch to a block that does not exist")
    return state.first_block + block


@kernel
def counted_end(state: State, index: int) -> int:
    """Where the operands end that the one at `index` counts."""
    count = operand(state.cursor, index)
    if not 0 <= count < len(state.cursor.record) - index:
        raise DamagedBitcodeError("a record with too few operands")
    return index + 1 + count


@kernel
def range_end(state: State, index: int, width: int) -> int:
    """Where the two bounds end. Above 64 bits, one operand first counts the words of each."""
    end = index + 2
    if width > 64:
        counts = operand(state.cursor, index)
        end = index + 1 + (counts & 0xFFFFFFFF) + (counts >> 32 & 0xFFFFFFFF)
    operand(state.cursor, end - 1)
    return end

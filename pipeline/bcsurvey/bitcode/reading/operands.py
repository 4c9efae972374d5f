"""Takes the operands of an instruction or constant record, as its form in `forms.py` says.

Values go to `batch.uses`, successors to `batch.control_flow`, and the rest to `state.taken`.
"""

from bcsurvey.bitcode.bitstream import operand
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.bitcode.forms import FOLLOWING, LEAST, NUMBERS, OTHERWISE, ROLE, Role
from bcsurvey.bitcode.kinds import ValueKind, Writing
from bcsurvey.bitcode.reading.state import SYSTEM_SCOPE, State, add_packed_string, type_at
from bcsurvey.bitcode.reading.values import metadata_at, use_loose_value, value_at
from bcsurvey.kernels import NONE, inlined, kernel

_BUNDLED_METADATA = 0x80000000


@kernel
def take_operands(state: State, step: int) -> None:
    """Starts at a form's first step."""
    forget_operands(state)
    index = 0
    while ROLE[step] != Role.END:
        if len(state.cursor.record) - index < LEAST[step]:
            step = int(OTHERWISE[step])
        else:
            index, step = _take(state, ROLE[step], index), int(FOLLOWING[step])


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
def take_value(state: State, index: int) -> tuple[int, int]:
    """Takes a VALUE. Gives its type, and the index after it."""
    value = use_value(state, index, Writing.RELATIVE)
    if value < len(state.batch.values):
        return state.batch.values[value].type, index + 1
    return type_at(state, index + 1), index + 2


@inlined
def use_value(state: State, index: int, writing: int) -> int:
    value = value_at(state, index, writing)
    state.batch.uses.append(value)
    return value


@inlined
def take_successor(state: State, index: int) -> None:
    state.batch.control_flow.targets.append(block_at(state, index))


@kernel
def take_successors(state: State, index: int) -> int:
    """A count, and that many. Gives the index after them, as the following all do."""
    end = counted_end(state, index)
    for place in range(index + 1, end):
        take_successor(state, place)
    return end


@inlined
def _take(state: State, role: int, index: int) -> int:
    if role < NUMBERS:
        state.taken.numbers[role] = state.cursor.record[index]
    elif role == Role.ABSOLUTE:
        use_value(state, index, Writing.ABSOLUTE)
    elif role == Role.RELATIVE:
        use_value(state, index, Writing.RELATIVE)
    elif role == Role.TYPE:
        state.taken.type = type_at(state, index)
    elif role == Role.SUCCESSOR:
        take_successor(state, index)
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
    if role == Role.BUNDLED and record[index] == _BUNDLED_METADATA:
        use_loose_value(state, NONE, ValueKind.METADATA, metadata_at(state, index + 1))
        return index + 2
    if role in (Role.VALUE, Role.BUNDLED):
        type_id, end = take_value(state, index)
        taken.value_types.append(type_id)
        return end
    if role == Role.SUCCESSORS:
        return take_successors(state, index)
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
    else:
        taken.constraints = add_packed_string(state, index + 1, end, 1)
    return end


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

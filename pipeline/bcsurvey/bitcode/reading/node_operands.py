"""Copies the operands of a metadata node into the batch.

Which references are null cannot be predicted, so these loops select and do not branch.
"""

from bcsurvey.bitcode.bits import unrotate_sign
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.bitcode.keep import Keep
from bcsurvey.bitcode.layouts import LANES, ROLE_AT, WIDTH, Role
from bcsurvey.bitcode.reading.state import MOST_METADATA, State, keeps, unchecked_metadata_id
from bcsurvey.kernels import NONE, inlined, kernel

_LARGEST_NARROW = 0x7FFFFFFF


@kernel
def store_operands(state: State, layout: int) -> None:
    """Takes the current record as the operands of the last node."""
    record, operands = state.cursor.record, state.batch.operands
    first, count = len(operands), len(record)
    record.resize(count + LANES)
    operands.resize(first + count + LANES)
    state.targets.resize(count + LANES)
    has_unusual = False
    for begin in range(0, count, LANES):
        has_unusual |= _store_lanes(state, layout, first, begin, count)
    record.resize(count)
    operands.resize(first + count)
    if has_unusual:
        _store_unusual(state, layout, first)
    if keeps(state, Keep.GRAPH):
        _list_references(state, count)


@inlined
def _store_lanes(state: State, layout: int, first: int, begin: int, count: int) -> bool:
    """Always as many, which makes it a few vector instructions. Says if any may be unusual."""
    column, unusual, highest = min(begin, WIDTH - LANES), 0, state.highest_reference
    for lane in range(LANES):
        value, role = state.cursor.record[begin + lane], ROLE_AT[layout, column + lane]
        number = value - (role == Role.REFERENCE)
        item = unchecked_metadata_id(state, number) | number >> 63  # NONE stays so.
        state.batch.operands[first + begin + lane] = item if role >= Role.REFERENCE else value
        target = item if (role >= Role.REFERENCE) & (begin + lane < count) else NONE
        state.targets[begin + lane] = target + 1
        highest = max(highest, target)
        unusual |= _is_unusual(value, role)
    state.highest_reference = highest
    return unusual != 0


@inlined
def _is_unusual(value: int, role: int) -> int:
    """Whether an operand is large or signed."""
    return value & -MOST_METADATA | (role == Role.SIGNED)


@kernel
def _store_unusual(state: State, layout: int, first: int) -> None:
    batch = state.batch
    for position in range(len(state.cursor.record)):
        value, role = state.cursor.record[position], ROLE_AT[layout, min(position, WIDTH - 1)]
        if _is_unusual(value, role):
            if role >= Role.REFERENCE:
                raise DamagedBitcodeError("a reference to metadata that does not exist")
            value = unrotate_sign(value) if role == Role.SIGNED else value
            if not 0 <= value <= _LARGEST_NARROW:
                batch.wide_scalars.append(value)
                value = -len(batch.wide_scalars)
            batch.operands[first + position] = value


@inlined
def _list_references(state: State, count: int) -> None:
    """Writes each operand as a reference, and keeps it if it is one."""
    references, node = state.references, len(state.batch.metadata) - 1
    size = len(references)
    references.resize(size + count)
    for position in range(count):
        references[size].node, references[size].position = node, position
        size += state.targets[position] != 0
    references.resize(size)

"""Copies the operands of a metadata node into the batch.

Which references are null cannot be predicted, so these loops select and do not branch.
"""

import numpy as np

from bcsurvey.bitcode.bits import unrotate_sign
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.bitcode.keep import Keep
from bcsurvey.bitcode.layouts import LANES, ROLE_AT, WIDTH, Role
from bcsurvey.bitcode.reading.state import MOST_METADATA, State, keeps, unchecked_metadata_id
from bcsurvey.kernels import cold, inlined

_LARGEST_NARROW = 0x7FFFFFFF
_ALL_LANES = (1 << LANES) - 1
_LANES_IN = np.array(  # For each set of lanes, its members first.
    [sorted(range(LANES), key=lambda lane: ~lanes >> lane & 1) for lanes in range(1 << LANES)],
    np.int8,
)
_SIZE_OF = np.array([lanes.bit_count() for lanes in range(1 << LANES)], np.int8)


@inlined
def store_operands(state: State, layout: int) -> None:
    """Takes the current record as the operands of the last node."""
    record, operands = state.cursor.record, state.batch.operands
    first, count = len(operands), len(record)
    record.resize(count + LANES)
    operands.resize(first + count + LANES)
    begin = unusual = 0
    while begin < count:
        found = _store_lanes(state, layout, first, begin, count)
        if keeps(state, Keep.GRAPH):
            _list_references(state, begin, found & _ALL_LANES)
        unusual |= found >> LANES
        begin += LANES
    record.resize(count)
    operands.resize(first + count)
    if unusual:
        _store_unusual(state, layout, first)


@inlined
def _store_lanes(state: State, layout: int, first: int, begin: int, count: int) -> int:
    """Always as many, which makes it a few vector instructions.

    Gives the set of lanes that refer to something, and higher bits if any is unusual.
    """
    column, found, highest = min(begin, WIDTH - LANES), 0, state.highest_references
    for lane in range(LANES):
        value, role = state.cursor.record[begin + lane], ROLE_AT[layout, column + lane]
        number, is_inside = value - (role == Role.REFERENCE), -(lane < count - begin)
        item = unchecked_metadata_id(state, number) | number >> 63  # NONE stays so.
        state.batch.operands[first + begin + lane] = item if role >= Role.REFERENCE else value
        target = (item + 1) & -(role >= Role.REFERENCE) & is_inside
        highest[lane] = max(highest[lane], target)
        found |= ((target != 0) << lane | _is_unusual(value, role)) & is_inside
    return found


@inlined
def _is_unusual(value: int, role: int) -> int:
    """Has bits above the lanes if an operand is large or signed."""
    return value & -MOST_METADATA | (role == Role.SIGNED) << LANES


@cold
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
def _list_references(state: State, begin: int, lanes: int) -> None:
    references, node = state.references, len(state.batch.metadata) - 1
    size = len(references)
    references.resize(size + LANES)
    for lane in range(LANES):
        references[size + lane] = node << 32 | begin + _LANES_IN[lanes, lane]
    references.resize(size + _SIZE_OF[lanes])

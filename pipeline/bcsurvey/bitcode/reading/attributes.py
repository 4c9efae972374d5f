"""Reads attribute groups, and the lists of them that functions, variables and calls have."""

import numpy as np

from bcsurvey.bitcode.attribute_kinds import AttributeKind
from bcsurvey.bitcode.batch import Attribute
from bcsurvey.bitcode.bitstream import ALL, enter_block, next_record, operand
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.bitcode.reading.operands import counted_end, range_end
from bcsurvey.bitcode.reading.state import State, add_packed_string, type_at
from bcsurvey.kernels import NONE, inlined, kernel
from bcsurvey.kernels.hashing import map_get, map_put

# How an attribute is encoded.
_ENUM, _INTEGER, _KEY, _KEY_AND_TEXT, _TYPELESS, _TYPE, _RANGE, _RANGES = 0, 1, 3, 4, 5, 6, 7, 8
_OLD_LIST = 1
_HIGHEST_KIND = 255

# Up to LLVM 3.2, the attributes of a slot are the bits of one word, around its alignment.
_OLD_BITS = {
    0: "Z_EXT S_EXT NO_RETURN IN_REG STRUCT_RET NO_UNWIND NO_ALIAS BY_VAL NEST READ_NONE READ_ONLY"
    " NO_INLINE ALWAYS_INLINE OPTIMIZE_FOR_SIZE STACK_PROTECT STACK_PROTECT_REQ",
    32: "NO_CAPTURE NO_RED_ZONE NO_IMPLICIT_FLOAT NAKED INLINE_HINT",
    40: "RETURNS_TWICE UW_TABLE NON_LAZY_BIND SANITIZE_ADDRESS MIN_SIZE",
}
_OLD_KINDS = np.zeros(63, np.int16)
for _first, _names in _OLD_BITS.items():
    for _bit, _name in enumerate(_names.split(), _first):
        _OLD_KINDS[_bit] = AttributeKind[_name]


@inlined
def attribute_list(state: State, number: int) -> int:
    """As in LLVM, one that does not exist is none."""
    count = len(state.batch.attribute_lists.offsets) - 1 - state.attribute_lists_begin
    return state.attribute_lists_begin + number - 1 if 0 < number <= count else NONE


@kernel
def read_attribute_groups(state: State) -> None:
    cursor, groups = state.cursor, state.batch.attribute_groups
    enter_block(cursor)
    while next_record(cursor, ALL):
        map_put(state.group_rows, operand(cursor, 0), len(groups))
        _begin_group(state, operand(cursor, 1))
        index = 2
        while index < len(cursor.record):
            index = _read_attribute(state, index)


@kernel
def read_attribute_lists(state: State) -> None:
    record, lists = state.cursor.record, state.batch.attribute_lists
    enter_block(state.cursor)
    while next_record(state.cursor, ALL):
        if state.cursor.code == _OLD_LIST:
            for index in range(0, len(record), 2):
                lists.targets.append(len(state.batch.attribute_groups))
                _read_old_group(state, record[index], operand(state.cursor, index + 1))
        else:
            for index in range(len(record)):
                if map_get(state.group_rows, record[index]) != NONE:
                    lists.targets.append(map_get(state.group_rows, record[index]))
        lists.offsets.append(len(lists.targets))


@inlined
def _begin_group(state: State, slot: int) -> None:
    group = state.batch.attribute_groups.push()
    group.slot = slot  # The function's is written as 2**32 - 1.
    group.attributes_begin = group.attributes_end = len(state.batch.attributes)


@inlined
def _add(state: State, kind: int) -> Attribute:
    attribute = state.batch.attributes.push()
    attribute.kind = kind if 0 <= kind < _HIGHEST_KIND else _HIGHEST_KIND
    attribute.type = attribute.key = attribute.text = NONE
    state.batch.attribute_groups.last().attributes_end += 1
    return attribute


@kernel
def _read_attribute(state: State, index: int) -> int:
    """Gives the index after it."""
    cursor, encoding = state.cursor, state.cursor.record[index]
    if encoding in (_KEY, _KEY_AND_TEXT):
        attribute = _add(state, AttributeKind.STRING)
        attribute.key, index = _read_text(state, index + 1)
        if encoding == _KEY_AND_TEXT:
            attribute.text, index = _read_text(state, index)
        return index
    attribute = _add(state, operand(cursor, index + 1))
    if encoding in (_ENUM, _TYPELESS):
        return index + 2
    if encoding == _INTEGER:
        attribute.value = operand(cursor, index + 2)
    elif encoding == _TYPE:
        attribute.type = type_at(state, index + 2)
    elif encoding == _RANGE:
        return _read_ranges(state, attribute, index + 2, 1)
    elif encoding == _RANGES:
        return _read_ranges(state, attribute, index + 3, counted_end(state, index + 2) - index - 3)
    else:
        raise DamagedBitcodeError("an attribute with an encoding that no LLVM up to 22 writes")
    return index + 3


@kernel
def _read_text(state: State, begin: int) -> tuple[int, int]:
    """A string that ends with a zero, and the index after that."""
    record, end = state.cursor.record, begin
    while end < len(record) and record[end]:
        end += 1
    return add_packed_string(state, begin, end, 1), end + 1


@kernel
def _read_ranges(state: State, attribute: Attribute, index: int, count: int) -> int:
    attribute.value, end = operand(state.cursor, index), index + 1
    for _ in range(count):
        end = range_end(state, end, attribute.value)
    attribute.text = add_packed_string(state, index + 1, end, 8)
    return end


@kernel
def _read_old_group(state: State, slot: int, bits: int) -> None:
    _begin_group(state, slot)
    for bit in range(len(_OLD_KINDS)):
        if bits >> bit & 1 and _OLD_KINDS[bit]:
            _add(state, _OLD_KINDS[bit])
    if bits >> 16 & 0xFFFF:
        _add(state, AttributeKind.ALIGNMENT).value = bits >> 16 & 0xFFFF

"""Reads the types that parameter attributes name, as `byval(%T)` does.

With opaque pointers these appear nowhere else in a function's signature.
"""

from bcsurvey.bitcode.bitstream import ALL, enter_block, next_record
from bcsurvey.bitcode.cursor import spend
from bcsurvey.bitcode.state import State, current_module, type_at
from bcsurvey.kernels import NONE, kernel
from bcsurvey.kernels.hashing import map_clear, map_get, map_put

_ENUM, _INTEGER, _TYPELESS, _TYPE = 0, 1, 5, 6  # How an attribute is encoded.
_FIRST_ATTRIBUTE = 2  # After a group's id and the parameter that it is for.


@kernel
def read_attribute_groups(state: State) -> None:
    record = state.cursor.record
    map_clear(state.group_types)
    enter_block(state.cursor)
    while next_record(state.cursor, ALL):
        index = _FIRST_ATTRIBUTE  # Types are sorted before ranges and strings.
        while index < len(record) and record[index] in (_ENUM, _INTEGER, _TYPELESS):
            index += 3 if record[index] == _INTEGER else 2
        if index < len(record) and record[index] == _TYPE:
            map_put(state.group_types, record[0], type_at(state, index + 2))


@kernel
def read_attribute_lists(state: State) -> None:
    """Gives each function the types of its list of groups."""
    batch, bounds = state.batch, state.attribute_list_bounds
    bounds.assign(2, len(batch.attribute_types))  # List 0 is empty.
    enter_block(state.cursor)
    while next_record(state.cursor, ALL):
        for index in range(len(state.cursor.record)):
            named = map_get(state.group_types, state.cursor.record[index])
            if named != NONE:
                batch.attribute_types.append(named)
        bounds.append(len(batch.attribute_types))
    for index in range(len(state.attribute_lists)):
        number = state.attribute_lists[index]
        if 0 <= number < len(bounds) - 1:
            row = batch.globals[current_module(state).globals_begin + index]
            row.attribute_types_begin, row.attribute_types_end = bounds[number], bounds[number + 1]
            spend(state.cursor, bounds[number + 1] - bounds[number])

"""Changes to the modules of a batch. They are made in the batch, and noted here for the writer.

New metadata is appended to the batch, outside of any module's range, and belongs to the next module
that is written. The batch's graphs are not brought up to date.
"""

import bisect
from collections.abc import Callable, Sized

import numpy as np

from bcsurvey.bitcode.access import element, length, position_of
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import Kind, ValueKind
from bcsurvey.bitcode.layouts import ABSENT, choose_layout
from bcsurvey.kernels import I32, NONE, U8, Struct, Vector, inlined, kernel

_LARGEST_NARROW = 0x7FFFFFFF


class Edits(Struct):
    batch: Batch
    changed_metadata: Vector[U8]  # One for each that was read.
    changed_attachments: Vector[U8]
    changed_named: Vector[U8]
    dropped_records: Vector[U8]
    named_globals: Vector[U8]
    homes: Vector[I32]  # For each new item: the function that it is local to, or NONE.


def no_edits(batch: Batch) -> Edits:
    edited: dict[str, Sized] = {
        "changed_metadata": batch.metadata,
        "changed_attachments": batch.attachments,
        "changed_named": batch.named,
        "dropped_records": batch.records,
        "named_globals": batch.globals,
    }
    flags = {name: Vector.of(U8, np.zeros(len(rows), np.uint8)) for name, rows in edited.items()}
    return Edits(batch=batch, **flags)


def add_text(batch: Batch, text: bytes) -> int:
    """A new string id."""
    batch.text.extend(Vector.of(U8, np.frombuffer(text, np.uint8)), 0, len(text))
    batch.string_offsets.append(len(batch.text))
    return len(batch.string_offsets) - 2


def homes_in(edits: Edits, module: int) -> Callable[[int], int]:
    """Tells the function that a module's metadata is local to, or NONE.

    Only that function and its own metadata may refer to it.
    """
    row = edits.batch.modules[module]
    symbols = edits.batch.globals.array[row.globals_begin : row.globals_end]
    functions = np.flatnonzero(symbols["metadata_end"] > symbols["metadata_begin"])
    begins = symbols["metadata_begin"][functions].tolist()
    homes = [NONE, *(row.globals_begin + functions).tolist()]
    return lambda item: homes[bisect.bisect_right(begins, item)]


@inlined
def first_added(edits: Edits) -> int:
    return len(edits.changed_metadata)


@kernel
def add_string(edits: Edits, string: int) -> int:
    return _add(edits, Kind.STRING, string, NONE)


@kernel
def add_integer(edits: Edits, number: int) -> int:
    """An `i64`."""
    value = edits.batch.values.push()
    value.kind, value.type, value.payload = ValueKind.INTEGER, NONE, number
    return _add(edits, Kind.VALUE, len(edits.batch.values) - 1, NONE)


@kernel
def add_node(edits: Edits, kind: int, operands: Vector[I32]) -> int:
    """It belongs to the whole module, and so must all that it refers to."""
    batch = edits.batch
    node = _add(edits, kind, len(batch.operands), NONE)
    batch.operands.extend(operands, 0, len(operands))
    batch.metadata[node].count = len(operands)
    batch.metadata[node].layout = choose_layout(
        kind, operands[0] if len(operands) else 0, len(operands)
    )
    return node


@kernel
def add_tuple(edits: Edits, elements: Vector[I32]) -> int:
    return add_node(edits, Kind.TUPLE, elements)


@kernel
def add_copy(edits: Edits, node: int, home: int) -> int:
    """A node like another, but not distinct, to be changed next. `home` is that of the other."""
    batch, original = edits.batch, edits.batch.metadata[node]
    copy = _add(edits, original.kind, len(batch.operands), home)
    batch.operands.extend(batch.operands, original.first, original.first + original.count)
    batch.metadata[copy].count, batch.metadata[copy].layout = original.count, original.layout
    return copy


@kernel
def _add(edits: Edits, kind: int, first: int, home: int) -> int:
    item = edits.batch.metadata.push()
    item.kind, item.first = kind, first
    edits.homes.append(home)
    return len(edits.batch.metadata) - 1


@kernel
def set_operand(edits: Edits, node: int, position: int, value: int) -> None:
    """`value` is as `Batch.operands` holds it."""
    edits.batch.operands[edits.batch.metadata[node].first + position] = value
    _touch(edits, node)


@kernel
def set_reference(edits: Edits, node: int, field: int, item: int) -> None:
    """A field that the node's layout lacks stays absent."""
    position = position_of(edits.batch, node, field)
    if position != ABSENT:
        set_operand(edits, node, position, item)


@kernel
def set_number(edits: Edits, node: int, field: int, number: int) -> None:
    """For a field that is never a reference."""
    if not 0 <= number <= _LARGEST_NARROW:
        edits.batch.wide_scalars.append(number)
        number = -len(edits.batch.wide_scalars)
    set_reference(edits, node, field, number)


@kernel
def set_distinct(edits: Edits, node: int, is_distinct: bool) -> None:
    edits.batch.metadata[node].is_distinct = is_distinct
    _touch(edits, node)


@kernel
def remove_elements(edits: Edits, node: int, is_removed: Vector[U8], base: int) -> None:
    """Shortens a tuple. The flags are for the metadata from `base` on."""
    batch, kept = edits.batch, 0
    for index in range(length(batch, node)):
        item = element(batch, node, index)
        if not (0 <= item - base < len(is_removed) and is_removed[item - base]):
            batch.operands[batch.metadata[node].first + kept] = item
            kept += 1
    if kept < length(batch, node):
        batch.metadata[node].count = kept
        _touch(edits, node)


@inlined
def _touch(edits: Edits, item: int) -> None:
    if item < first_added(edits):
        edits.changed_metadata[item] = True


@kernel
def set_attachment(edits: Edits, row: int, node: int) -> None:
    """NONE drops it."""
    edits.batch.attachments[row].node = node
    edits.changed_attachments[row] = True


@kernel
def set_named(edits: Edits, row: int, node: int) -> None:
    """NONE drops that operand."""
    edits.batch.named[row].node = node
    edits.changed_named[row] = True


@kernel
def name_global(edits: Edits, row: int, string: int) -> None:
    """For a symbol that no linker looks up: the tables of symbols are left as they are."""
    edits.batch.globals[row].name = string
    edits.named_globals[row] = True

"""Reads metadata and types by name, whatever layout they were written in.

These are kernels, which Python may also call for a few rows. All of them accept NONE.
"""

from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import Field, Kind, ValueKind
from bcsurvey.bitcode.layouts import ABSENT, POSITION_OF, ROLE_AT, Role
from bcsurvey.kernels import NONE, inlined, kernel
from bcsurvey.kernels.hashing import hash_bytes


@inlined
def kind_of(batch: Batch, item: int) -> int:
    """A Kind, or NONE."""
    return NONE if item == NONE else batch.metadata[item].kind


@inlined
def is_node(batch: Batch, item: int) -> bool:
    return kind_of(batch, item) >= Kind.TUPLE


@inlined
def length(batch: Batch, item: int) -> int:
    """How many elements a tuple has. Anything else has none."""
    return batch.metadata[item].count if kind_of(batch, item) == Kind.TUPLE else 0


@inlined
def element(batch: Batch, node: int, index: int) -> int:
    """An element of a tuple or argument list, which must have that many; NONE for null."""
    return batch.operands[batch.metadata[node].first + index]


@inlined
def position_of(batch: Batch, node: int, field: int) -> int:
    """Which of a node's operands a field is, or ABSENT."""
    if node == NONE:
        return ABSENT
    position = int(POSITION_OF[batch.metadata[node].layout, field])
    return position if position < batch.metadata[node].count else ABSENT


@inlined
def is_reference_at(batch: Batch, node: int, position: int) -> bool:
    """Whether the operand that `position_of` gave refers to metadata."""
    return bool(ROLE_AT[batch.metadata[node].layout, position] >= Role.REFERENCE)


@kernel
def reference(batch: Batch, node: int, field: int) -> int:
    """The metadata that a field refers to; NONE if it is null, absent or a number."""
    position = position_of(batch, node, field)
    if position == ABSENT or not is_reference_at(batch, node, position):
        return NONE
    return element(batch, node, position)


@kernel
def scalar(batch: Batch, node: int, field: int) -> int:
    """A field's number, written directly or as constant metadata; else 0, as in LLVM."""
    position = position_of(batch, node, field)
    if position == ABSENT:
        return 0
    if is_reference_at(batch, node, position):
        return integer(batch, element(batch, node, position))
    return scalar_at(batch, node, position)


@inlined
def scalar_at(batch: Batch, node: int, position: int) -> int:
    """An operand that is no reference, such as one of an expression's."""
    stored = element(batch, node, position)
    return stored if stored >= 0 else batch.wide_scalars[~stored]


@inlined
def value_of(batch: Batch, item: int) -> int:
    """The row in `batch.values` of a value used as metadata, or NONE."""
    return batch.metadata[item].first if kind_of(batch, item) == Kind.VALUE else NONE


@inlined
def is_integer(batch: Batch, item: int) -> bool:
    value = value_of(batch, item)
    return value != NONE and batch.values[value].kind in (ValueKind.INTEGER, ValueKind.WIDE_INTEGER)


@inlined
def integer(batch: Batch, item: int) -> int:
    """The low 64 bits of constant metadata, or 0 if it is no integer."""
    if not is_integer(batch, item):
        return 0
    value = batch.values[value_of(batch, item)]
    if value.kind == ValueKind.WIDE_INTEGER:
        return batch.text.word_at(batch.string_offsets[value.payload])
    return value.payload


@inlined
def string_of(batch: Batch, item: int) -> int:
    """The string id of an MDString, or NONE. LLVM writes a text once in a module or function."""
    return batch.metadata[item].first if kind_of(batch, item) == Kind.STRING else NONE


@kernel
def name_of(batch: Batch, node: int) -> int:
    """The string id of a node's name; for a DIFile, of its file name."""
    field = Field.FILENAME if kind_of(batch, node) == Kind.FILE else Field.NAME
    return string_of(batch, reference(batch, node, field))


@kernel
def file_of(batch: Batch, node: int) -> int:
    """The string id of the name of a node's source file."""
    return name_of(batch, reference(batch, node, Field.FILE))


@kernel
def string_hash(batch: Batch, string: int) -> int:
    """A hash of a string's bytes that is the same in every module and run. Kernels only."""
    if string == NONE:
        return 0
    return hash_bytes(batch.text, batch.string_offsets[string], batch.string_offsets[string + 1])


@inlined
def sub_type_count(batch: Batch, type_id: int) -> int:
    if type_id == NONE:
        return 0
    return batch.type_graph.offsets[type_id + 1] - batch.type_graph.offsets[type_id]


@inlined
def sub_type(batch: Batch, type_id: int, index: int) -> int:
    """One of a type's immediate sub-elements, or NONE if it has too few."""
    if not 0 <= index < sub_type_count(batch, type_id):
        return NONE
    return batch.type_graph.targets[batch.type_graph.offsets[type_id] + index]

"""The TBAA of a batch as rows: one shape for all three formats.

Types, fields and tags refer to each other by row. A type comes after its parent and the types of
its fields, unless it `is_damaged`.
"""

from enum import IntEnum, auto

from bcsurvey.bitcode.batch import Batch
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector, inlined, kernel

_SIGN = -(1 << 63)


class TypeClass(IntEnum):
    ROOT = 0
    SCALAR = auto()
    AGGREGATE = auto()


class Declared(IntEnum):
    """What a field is in the source. Struct-path TBAA calls several of these `char`."""

    UNKNOWN = 0
    BASE = auto()
    ARRAY = auto()
    ENUM = auto()
    POINTER = auto()
    UNTYPED_POINTER = auto()  # Clang never names its pointee: void, a function, an enum.
    OTHER = auto()


class Basis(IntEnum):
    """How sure a size is, in rising order."""

    NONE = 0
    GUESSED = auto()
    INFERRED = auto()
    KNOWN = auto()


class Source(IntEnum):
    """Where a size comes from. On the same basis, a later one prevails."""

    NONE = 0
    DEFAULT = auto()
    OFFSETS = auto()
    DATA_LAYOUT = auto()
    ACCESSES = auto()
    IR_STRUCT = auto()
    DEBUG_INFO = auto()
    STATED = auto()


class Type(Row):
    fingerprint: I64
    accesses: I64
    member_names: I64  # A hash of them, as debug info shows them; 0 if it does not.
    declared: I64  # A hash of what its fields are declared as.
    shape: I64  # A hash that leaves out what pointers point to.
    outline: I64  # A hash of the offsets that every compiler lists.
    line: I64  # Of its definition in debug info, or 0.
    file: I32  # String.
    module: I32
    node: I32
    name: I32  # String.
    parent: I32  # As LLVM sees it: before the size-aware format, the type of the first field.
    root: I32
    fields_begin: I32  # Before the size-aware format, a scalar's parent is also its one field.
    fields_end: I32
    operands: I32
    depth: I32
    level: I32  # How many ancestors it has, if it `is_accessed`.
    array_fields: I32
    kind: U8  # TypeClass
    format: U8  # Format
    is_accessed: bool  # It is an access type, or an ancestor of one.
    is_crossed: bool  # A tag's path goes through it before reaching the access type.
    is_distinct: bool
    is_damaged: bool  # It holds, at some depth, a cycle or a node that the verifier would refuse.


class Field(Row):
    offset: I64
    owner: I32
    type: I32
    declared: U8  # Declared
    is_accessed: bool  # The path of a tag goes through it.
    has_size_of_type: bool  # Its size follows that of its type.


class Size(Row):
    bytes: I64
    basis: U8  # Basis
    source: U8  # Source
    is_disputed: bool  # Equally good evidence disagrees.


class Tag(Row):
    offset: I64
    size: I64
    module: I32
    node: I32
    base: I32
    access: I32
    operands: I32
    instructions: I32
    accesses: I32
    first_function: I32  # The first in which it breaks a rule.
    format: U8  # Format
    rule: U8  # Rule
    is_immutable: bool


class Use(Row):
    """A `!tbaa` on an instruction."""

    size: I64  # Bytes accessed, or NONE if the instruction does not show it. Set with the sizes.
    function: I32
    instruction: I32
    attachment: I32
    tag: I32
    type: I32  # The IR type that is accessed, or NONE.
    is_access: bool  # A load or a store.


class Range(Row):
    """One triple of a `!tbaa.struct`."""

    offset: I64
    size: I64
    module: I32
    node: I32
    tag: I32
    function: I32  # The first that has it.
    is_malformed: bool  # It is no offset, size and node. LLVM's verifier takes anything here.


class Summary(Row):
    """One module."""

    tagged_instructions: I64
    copies: I64  # Instructions with `!tbaa.struct`.
    invalid_tags: I64  # Of those on instructions. With any, LLVM drops them all.
    types_begin: I32
    types_end: I32
    tags_begin: I32
    tags_end: I32
    uses_begin: I32
    uses_end: I32
    format: U8  # The Format of the tags on its instructions.
    formats: U8  # A bit for the Format of each tag, wherever it hangs.
    may_be_upgraded: bool  # It is from text, with a tag that LLVM may have made of a scalar one.
    # The rest is known once sizes are inferred.
    has_debug_types: bool
    has_pointers: bool  # It has a type for pointers.
    has_pointer_tbaa: bool  # It has a type such as `p1 int`.
    lacks_pointer_tbaa: bool  # Debug info shows a pointer that would have such a type.


class Model(Struct):
    batch: Batch
    summaries: Vector[Summary]  # One per module of the batch.
    types: Vector[Type]
    type_sizes: Vector[Size]  # One per type.
    fields: Vector[Field]
    field_sizes: Vector[Size]  # One per field.
    tags: Vector[Tag]
    uses: Vector[Use]  # In program order.
    ranges: Vector[Range]


@inlined
def is_above(left: int, right: int) -> bool:
    """Compares as unsigned."""
    return left ^ _SIGN > right ^ _SIGN


@kernel
def search_fields(fields: Vector[Field], begin: int, end: int, offset: int) -> int:
    """The last of some fields that does not start past an offset, or NONE."""
    low, high = begin, end
    while low < high:
        middle = (low + high) >> 1
        if is_above(fields[middle].offset, offset):
            high = middle
        else:
            low = middle + 1
    return NONE if low == begin else low - 1


@inlined
def field_at(model: Model, row: Type, offset: int) -> int:
    """The field of a type that holds an offset, or NONE."""
    return search_fields(model.fields, row.fields_begin, row.fields_end, offset)

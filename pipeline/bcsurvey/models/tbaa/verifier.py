"""LLVM's `TBAAVerifier`, on a module as it was written.

Scalar tags are judged as `UpgradeTBAANode` would rewrite them. Operands that LLVM would crash on,
such as a null field, count as violations.
"""

from enum import IntEnum, auto

from bcsurvey.bitcode.access import (
    element,
    integer,
    is_integer,
    is_node,
    length,
    string_of,
    value_of,
)
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import Opcode
from bcsurvey.kernels import I32, NONE, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import IntMap, map_clear, map_get, map_put, map_setdefault
from bcsurvey.models.tbaa.formats import (
    Format,
    field_width,
    first_field,
    operand,
    tag_format,
)
from bcsurvey.models.tbaa.model import Field, is_above, search_fields


class Rule(IntEnum):
    """What a tag breaks."""

    VALID = 0
    EMPTY = auto()
    INSTRUCTION = auto()
    STRUCT_PATH_OPERANDS = auto()
    SIZE_AWARE_OPERANDS = auto()
    ACCESS_SIZE = auto()
    IMMUTABLE_CONSTANT = auto()
    IMMUTABLE_VALUE = auto()
    MALFORMED = auto()
    ACCESS_TYPE = auto()
    OFFSET_CONSTANT = auto()
    CYCLE = auto()
    SCALAR_NODE = auto()
    MULTIPLE_OF_THREE = auto()
    ODD_OPERANDS = auto()
    TYPE_SIZE = auto()
    TYPE_NAME = auto()
    FIELD_TYPE = auto()
    FIELD_OFFSET = auto()
    FIELD_WIDTH = auto()
    FIELD_ORDER = auto()
    FIELD_SIZE = auto()
    OFFSET_LEFT = auto()
    OFFSET_WIDTH = auto()
    NO_FIELD = auto()
    ACCESS_NOT_SEEN = auto()


# LLVM's own messages, so that people can search for them. It has none for SCALAR_NODE.
MESSAGES = {
    Rule.EMPTY: "TBAA metadata cannot have 0 operands",
    Rule.INSTRUCTION: "This instruction shall not have a TBAA access tag",
    Rule.STRUCT_PATH_OPERANDS: "Struct tag metadata must have either 3 or 4 operands",
    Rule.SIZE_AWARE_OPERANDS: "Access tag metadata must have either 4 or 5 operands",
    Rule.ACCESS_SIZE: "Access size field must be a constant",
    Rule.IMMUTABLE_CONSTANT: "Immutability tag on struct tag metadata must be a constant",
    Rule.IMMUTABLE_VALUE: "Immutability part of the struct tag metadata must be either 0 or 1",
    Rule.MALFORMED: "Malformed struct tag metadata",
    Rule.ACCESS_TYPE: "Access type node must be a valid scalar type",
    Rule.OFFSET_CONSTANT: "Offset must be constant integer",
    Rule.CYCLE: "Cycle detected in struct path",
    Rule.SCALAR_NODE: "A type node of two operands must be a valid scalar type",
    Rule.MULTIPLE_OF_THREE: (
        "Access tag nodes must have the number of operands that is a multiple of 3"
    ),
    Rule.ODD_OPERANDS: "Struct tag nodes must have an odd number of operands",
    Rule.TYPE_SIZE: "Type size nodes must be constants",
    Rule.TYPE_NAME: "Struct tag nodes have a string as their first operand",
    Rule.FIELD_TYPE: "Incorrect field entry in struct type node",
    Rule.FIELD_OFFSET: "Offset entries must be constants",
    Rule.FIELD_WIDTH: "Bitwidth between the offsets and struct type entries must match",
    Rule.FIELD_ORDER: "Offsets must be increasing",
    Rule.FIELD_SIZE: "Member size entries must be constants",
    Rule.OFFSET_LEFT: "Offset not zero at the point of scalar access",
    Rule.OFFSET_WIDTH: "Access bit-width not the same as description bit-width",
    Rule.NO_FIELD: "Could not find TBAA parent in struct type node",
    Rule.ACCESS_NOT_SEEN: "Did not see access type in access path",
}

_UPGRADED_WIDTH = 64  # Of the offset that LLVM gives a scalar tag.
_IS_SCALAR, _NOT_SCALAR = 1, 0
_MIXED_WIDTHS = 1 << 30


class Verifier(Struct):
    """What is known of the nodes of one module."""

    bases: IntMap  # The Rule that a type node breaks, by `2 * node + is_sized`.
    # For a valid scalar, the one width of all offsets from it to the root, 0 if there are none,
    # or _MIXED_WIDTHS; plus _IS_SCALAR. For anything else _NOT_SCALAR.
    scalars: IntMap
    fields: Vector[Field]  # Those that walks have searched. A `type` is a node here.
    first_fields: IntMap  # Keyed as `bases`.
    chain: Vector[I32]
    path: IntMap  # The nodes that the current walk has met.


@kernel
def start_module(verifier: Verifier) -> None:
    map_clear(verifier.bases)
    map_clear(verifier.scalars)
    map_clear(verifier.first_fields)
    verifier.fields.clear()


@inlined
def may_have_tag(opcode: int) -> bool:
    return (
        (opcode == Opcode.LOAD)
        | (opcode == Opcode.STORE)
        | (opcode == Opcode.CALL)
        | (opcode == Opcode.VA_ARG)
        | (opcode == Opcode.ATOMICRMW)
        | (opcode == Opcode.CMPXCHG)
    )


@kernel
def verify_tag(verifier: Verifier, batch: Batch, tag: int) -> int:
    """The first Rule that a tag breaks, whatever instruction it is on."""
    if length(batch, tag) == 0:
        return Rule.EMPTY
    if tag_format(batch, tag) == Format.SCALAR:
        return _verify_scalar_tag(verifier, batch, tag)
    return _verify_path_tag(verifier, batch, tag)


@kernel
def bit_width(batch: Batch, item: int) -> int:
    """Of an integer constant; 0 for anything else."""
    if not is_integer(batch, item):
        return 0
    type_id = batch.values[value_of(batch, item)].type
    return 0 if type_id == NONE else batch.types[type_id].size


@kernel
def unsigned(batch: Batch, item: int) -> int:
    """An integer constant, zero-extended."""
    return _truncated(integer(batch, item), bit_width(batch, item))


@inlined
def _truncated(value: int, width: int) -> int:
    return value & ((1 << width) - 1) if 0 <= width < 64 else value


@kernel
def _verify_scalar_tag(verifier: Verifier, batch: Batch, tag: int) -> int:
    if length(batch, tag) == 3:
        rule = _verify_immutable(batch, element(batch, tag, 2))
        if rule != Rule.VALID:
            return rule
    elif length(batch, tag) != 2:
        return Rule.ACCESS_TYPE
    if not _has_name_and_parent(batch, tag):
        return Rule.ACCESS_TYPE
    parent = element(batch, tag, 1)
    if length(batch, parent) < 2:
        return Rule.VALID
    if _scalar_state(verifier, batch, parent) == _NOT_SCALAR:
        return Rule.ACCESS_TYPE
    return _verify_ancestors(verifier, batch, parent, _UPGRADED_WIDTH)


@kernel
def _verify_path_tag(verifier: Verifier, batch: Batch, tag: int) -> int:
    is_sized = tag_format(batch, tag) == Format.SIZE_AWARE
    count, least = length(batch, tag), 4 if is_sized else 3
    if not least <= count <= least + 1:
        return Rule.SIZE_AWARE_OPERANDS if is_sized else Rule.STRUCT_PATH_OPERANDS
    if is_sized and not is_integer(batch, element(batch, tag, 3)):
        return Rule.ACCESS_SIZE
    if count > least:
        rule = _verify_immutable(batch, element(batch, tag, least))
        if rule != Rule.VALID:
            return rule
    access = element(batch, tag, 1)
    if not is_node(batch, access):
        return Rule.MALFORMED
    if not is_sized and _scalar_state(verifier, batch, access) == _NOT_SCALAR:
        return Rule.ACCESS_TYPE
    if not is_integer(batch, element(batch, tag, 2)):
        return Rule.OFFSET_CONSTANT
    return _verify_path(verifier, batch, tag, is_sized)


@kernel
def _verify_immutable(batch: Batch, flag: int) -> int:
    if not is_integer(batch, flag):
        return Rule.IMMUTABLE_CONSTANT
    return Rule.VALID if 0 <= unsigned(batch, flag) <= 1 else Rule.IMMUTABLE_VALUE


@kernel
def _verify_path(verifier: Verifier, batch: Batch, tag: int, is_sized: bool) -> int:
    """Walks from the base type, into the field that holds the offset, to the access type."""
    node, access = element(batch, tag, 0), element(batch, tag, 1)
    offset = unsigned(batch, element(batch, tag, 2))
    width = bit_width(batch, element(batch, tag, 2))
    map_clear(verifier.path)
    while length(batch, node) >= 2:
        steps = verifier.path.count
        if map_setdefault(verifier.path, node, steps) != steps:
            return Rule.CYCLE
        rule = _verify_base(verifier, batch, node, is_sized)
        if rule != Rule.VALID:
            return rule
        if offset != 0 and (node == access or _scalar_state(verifier, batch, node) != _NOT_SCALAR):
            return Rule.OFFSET_LEFT
        first_offset = operand(batch, node, first_field(is_sized) + 1)
        if first_offset != NONE and bit_width(batch, first_offset) != width:
            return Rule.OFFSET_WIDTH
        if node == access:
            return Rule.VALID if is_sized else _verify_ancestors(verifier, batch, node, width)
        if length(batch, node) == 2:
            node = element(batch, node, 1)
            continue
        field = _field_at(verifier, batch, node, offset, is_sized)
        if field == NONE:
            return Rule.NO_FIELD
        offset = _truncated(offset - verifier.fields[field].offset, width)
        node = verifier.fields[field].type
    return Rule.ACCESS_NOT_SEEN


@kernel
def _field_at(verifier: Verifier, batch: Batch, node: int, offset: int, is_sized: bool) -> int:
    """Of a valid node. LLVM takes the parent and size of one without fields for its field."""
    first, step = first_field(is_sized), field_width(is_sized)
    count = (length(batch, node) - first) // step
    begin = map_setdefault(verifier.first_fields, 2 * node + int(is_sized), len(verifier.fields))
    if begin == len(verifier.fields):
        for position in range(first if count else 0, length(batch, node), step):
            field = verifier.fields.push()
            field.type = element(batch, node, position)
            field.offset = unsigned(batch, element(batch, node, position + 1))
    return search_fields(verifier.fields, begin, begin + count, offset) if count else begin


@kernel
def _verify_base(verifier: Verifier, batch: Batch, node: int, is_sized: bool) -> int:
    if length(batch, node) == 2:
        is_scalar = _scalar_state(verifier, batch, node) != _NOT_SCALAR
        return Rule.VALID if is_scalar else Rule.SCALAR_NODE
    key = 2 * node + int(is_sized)
    if map_get(verifier.bases, key) == NONE:
        map_put(verifier.bases, key, verify_type(batch, node, is_sized))
    return map_get(verifier.bases, key)


@kernel
def verify_type(batch: Batch, node: int, is_sized: bool) -> int:
    """The first Rule that a type node of three or more operands breaks by itself."""
    count = length(batch, node)
    if is_sized and count % 3 != 0:
        return Rule.MULTIPLE_OF_THREE
    if not is_sized and count % 2 != 1:
        return Rule.ODD_OPERANDS
    if is_sized and not is_integer(batch, element(batch, node, 1)):
        return Rule.TYPE_SIZE
    if not is_sized and string_of(batch, element(batch, node, 0)) == NONE:
        return Rule.TYPE_NAME
    width = bit_width(batch, operand(batch, node, first_field(is_sized) + 1))
    previous = 0
    for field in range(first_field(is_sized), count, field_width(is_sized)):
        offset = element(batch, node, field + 1)
        if not is_node(batch, element(batch, node, field)):
            return Rule.FIELD_TYPE
        if not is_integer(batch, offset):
            return Rule.FIELD_OFFSET
        if bit_width(batch, offset) != width:
            return Rule.FIELD_WIDTH
        if is_above(previous, unsigned(batch, offset)):
            return Rule.FIELD_ORDER
        if is_sized and not is_integer(batch, element(batch, node, field + 2)):
            return Rule.FIELD_SIZE
        previous = unsigned(batch, offset)
    return Rule.VALID


@kernel
def _verify_ancestors(verifier: Verifier, batch: Batch, scalar: int, width: int) -> int:
    """The rest of a walk, from a valid scalar to the root, where only widths can be wrong."""
    shared = _scalar_state(verifier, batch, scalar) - _IS_SCALAR
    return Rule.VALID if shared == 0 or shared == width else Rule.OFFSET_WIDTH


@kernel
def _has_name_and_parent(batch: Batch, node: int) -> bool:
    has_name = string_of(batch, element(batch, node, 0)) != NONE
    return has_name and is_node(batch, element(batch, node, 1))


@kernel
def _looks_scalar(batch: Batch, node: int) -> bool:
    if length(batch, node) == 3:
        zero = element(batch, node, 2)
        if not is_integer(batch, zero) or integer(batch, zero) != 0:
            return False
    return 2 <= length(batch, node) <= 3 and _has_name_and_parent(batch, node)


@kernel
def _scalar_state(verifier: Verifier, batch: Batch, start: int) -> int:
    """`isValidScalarTBAANode`, remembered for every ancestor so that long chains stay linear."""
    node, known = start, map_get(verifier.scalars, start)
    if known != NONE:
        return known
    while map_get(verifier.scalars, node) == NONE and _looks_scalar(batch, node):
        map_put(verifier.scalars, node, _NOT_SCALAR)  # What a cycle will find.
        verifier.chain.append(node)
        node = element(batch, node, 1)
    state = max(map_get(verifier.scalars, node), _NOT_SCALAR)
    if len(verifier.chain) > 0 and length(batch, node) < 2:
        state = _IS_SCALAR
    while len(verifier.chain) > 0:
        node = verifier.chain.pop()
        width = min(bit_width(batch, operand(batch, node, 2)), _MIXED_WIDTHS)
        if state != _NOT_SCALAR and width != 0 and state != width + _IS_SCALAR:
            state = (width if state == _IS_SCALAR else _MIXED_WIDTHS) + _IS_SCALAR
        map_put(verifier.scalars, node, state)
    return state

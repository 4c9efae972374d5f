"""Reads a type node, and all that it refers to, into the model."""

from bcsurvey.bitcode.access import (
    element,
    integer,
    is_integer,
    is_node,
    kind_of,
    length,
    string_hash,
    string_of,
)
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import Kind
from bcsurvey.kernels import I32, NONE, Row, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import IntMap, map_clear, map_setdefault, mix
from bcsurvey.models.tbaa.formats import (
    Format,
    field_width,
    first_field,
    operand,
    starts_with_node,
)
from bcsurvey.models.tbaa.model import Basis, Model, Size, Source, Type
from bcsurvey.models.tbaa.verifier import Rule, bit_width, unsigned, verify_type

_OPEN = -2  # In place of the row of a node that is still being read.


class _Frame(Row):
    node: I32
    count: I32  # Of the operands that describe the type.
    position: I32


class TypeReader(Struct):
    batch: Batch
    model: Model
    module: int
    salt: int  # Sets apart the fingerprints of nodes that no link would merge.
    first_node: int
    rows: Vector[I32]  # By node of the module.
    interned: IntMap  # By fingerprint.
    stack: Vector[_Frame]


@kernel
def start_types(reader: TypeReader, module: int, salt: int) -> None:
    reader.module, reader.salt = module, salt
    reader.first_node = reader.batch.modules[module].metadata_begin
    reader.rows.assign(reader.batch.modules[module].metadata_end - reader.first_node, NONE)
    map_clear(reader.interned)


@kernel
def read_type(reader: TypeReader, node: int) -> int:
    """The row of a type node, or NONE if it is no node."""
    if not is_node(reader.batch, node):
        return NONE
    if _row_of(reader, node) == NONE:
        _open(reader, node, length(reader.batch, node))
        _read_open_nodes(reader)
    return _row_of(reader, node)


@kernel
def read_scalar_tag_type(reader: TypeReader, tag: int) -> int:
    """The type that a scalar tag stands for: itself, less its `const` flag."""
    if length(reader.batch, tag) != 3:
        return read_type(reader, tag)
    read_type(reader, element(reader.batch, tag, 1))
    return _add(reader, tag, 2)


@kernel
def close_cycles(reader: TypeReader, types_begin: int) -> None:
    """Fills in the references to nodes that were still open when they were met."""
    for index in range(types_begin, len(reader.model.types)):
        if reader.model.types[index].is_damaged:
            _link(reader, reader.model.types[index])


@inlined
def _row_of(reader: TypeReader, node: int) -> int:
    return NONE if node == NONE else reader.rows[node - reader.first_node]


@kernel
def _open(reader: TypeReader, node: int, count: int) -> None:
    frame = reader.stack.push()
    frame.node, frame.count = node, count
    reader.rows[node - reader.first_node] = _OPEN


@kernel
def _read_open_nodes(reader: TypeReader) -> None:
    batch = reader.batch
    while len(reader.stack) > 0:
        frame = reader.stack.last()
        node, position = frame.node, frame.position
        if position == frame.count:
            reader.rows[node - reader.first_node] = _add(reader, node, frame.count)
            reader.stack.drop()
            continue
        frame.position += 1
        child = element(batch, node, position)
        if _refers_to_type(batch, node, position) and _row_of(reader, child) == NONE:
            _open(reader, child, length(batch, child))


@kernel
def _refers_to_type(batch: Batch, node: int, position: int) -> bool:
    is_place = position % 3 == 0 if starts_with_node(batch, node) else position % 2 == 1
    return is_place and is_node(batch, element(batch, node, position))


@kernel
def _add(reader: TypeReader, node: int, count: int) -> int:
    batch, model = reader.batch, reader.model
    fingerprint = _fingerprint(reader, node, count)
    index = map_setdefault(reader.interned, fingerprint, len(model.types))
    if index < len(model.types):
        return index
    is_sized = starts_with_node(batch, node)
    row = model.types.push()
    row.fingerprint, row.module, row.node, row.operands = fingerprint, reader.module, node, count
    row.name = string_of(batch, operand(batch, node, 2 if is_sized else 0))
    row.root = row.file = NONE
    row.is_distinct = batch.metadata[node].is_distinct
    row.format = (
        Format.SIZE_AWARE if is_sized else Format.SCALAR if count == 2 else Format.STRUCT_PATH
    )
    _state(batch, model.type_sizes.push(), operand(batch, node, 1) if is_sized else NONE)
    row.fields_begin = len(model.fields)
    for position in range(first_field(is_sized), count, field_width(is_sized)):
        field = model.fields.push()
        field.owner = index
        field.offset = 0 if count == 2 else unsigned(batch, operand(batch, node, position + 1))
        size = operand(batch, node, position + 2) if is_sized else NONE
        _state(batch, model.field_sizes.push(), size)
    row.fields_end = len(model.fields)
    if count == 2:
        row.is_damaged = row.name == NONE
    elif count > 2:
        row.is_damaged = verify_type(batch, node, is_sized) != Rule.VALID
    _link(reader, row)
    return index


@kernel
def _state(batch: Batch, size: Size, item: int) -> None:
    if is_integer(batch, item):
        size.bytes, size.basis, size.source = unsigned(batch, item), Basis.KNOWN, Source.STATED


@kernel
def _link(reader: TypeReader, row: Type) -> None:
    is_sized = row.format == Format.SIZE_AWARE
    row.parent = NONE if row.operands < 2 else _link_to(reader, row, 0 if is_sized else 1)
    position = first_field(is_sized)
    for field in range(row.fields_begin, row.fields_end):
        reader.model.fields[field].type = _link_to(reader, row, position)
        position += field_width(is_sized)


@kernel
def _link_to(reader: TypeReader, row: Type, position: int) -> int:
    index = _row_of(reader, element(reader.batch, row.node, position))
    if index < 0:
        row.is_damaged = True
        return NONE
    target = reader.model.types[index]
    row.is_damaged |= target.is_damaged
    if not row.is_damaged:
        row.depth = max(row.depth, target.depth + 1)
    return index


@kernel
def _fingerprint(reader: TypeReader, node: int, count: int) -> int:
    """A hash of the whole structure, which is what LLVM merges nodes by."""
    batch = reader.batch
    unique = mix(reader.salt, node - reader.first_node)
    if batch.metadata[node].is_distinct or kind_of(batch, node) != Kind.TUPLE:
        return unique
    state = mix(0, count)
    for position in range(count):
        item = element(batch, node, position)
        if string_of(batch, item) != NONE:
            state = mix(state, string_hash(batch, string_of(batch, item)))
        elif is_integer(batch, item):
            state = mix(mix(state, bit_width(batch, item)), integer(batch, item))
        elif _refers_to_type(batch, node, position) and _row_of(reader, item) >= 0:
            state = mix(state, reader.model.types[_row_of(reader, item)].fingerprint)
        else:
            return unique
    return state

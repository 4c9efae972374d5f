"""The structs and classes that a module describes outside TBAA, in debug info or as IR types.

Both are read into one shape, for `matching.py` to compare with TBAA's aggregates.
"""

from enum import IntEnum, auto

from bcsurvey.bitcode.access import (
    element,
    kind_of,
    length,
    name_of,
    reference,
    scalar,
    string_hash,
    string_of,
    sub_type,
    sub_type_count,
)
from bcsurvey.bitcode.batch import Batch, Module
from bcsurvey.bitcode.dwarf import Flag, Tag
from bcsurvey.bitcode.kinds import Field, Kind, TypeKind
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector, kernel
from bcsurvey.kernels.hashing import IntMap, map_clear, map_get, map_put, mix
from bcsurvey.models.layout.ir_layout import LARGEST, IrLayout, member_offset, size_of
from bcsurvey.models.tbaa.model import Declared, Model, Source, Summary
from bcsurvey.models.tbaa.sizes.names import (
    ir_key,
    is_bit_int,
    is_complex,
    is_ir_base,
    is_ir_record,
    plain_key,
)

_ALIASES = (Tag.TYPEDEF, Tag.CONST_TYPE, Tag.VOLATILE_TYPE, Tag.RESTRICT_TYPE, Tag.TEMPLATE_ALIAS)
_POINTERS = (Tag.POINTER_TYPE, Tag.REFERENCE_TYPE, Tag.RVALUE_REFERENCE_TYPE)
_CLASSES = (Tag.STRUCTURE_TYPE, Tag.CLASS_TYPE)
_WANTED = -2
_LONGEST_CHAIN = 64  # Of typedefs and pointers, which may form a cycle.


class Shape(IntEnum):
    OTHER = 0  # An array, union, vector or complex number: struct-path TBAA calls them `char`.
    NUMBER = auto()
    BITS = auto()
    POINTER = auto()
    RECORD = auto()


class Record(Row):
    size: I64  # NONE if it is not known.
    key: I64
    member_names: I64  # A hash of them, once the members are read from debug info.
    item: I32  # A composite or an IR type.
    identifier: I32  # String: the mangled name, which only debug info has.
    next: I32  # Another with the same key and source.
    required: I32  # How many of its members TBAA would list. NONE until they are read.
    source: U8  # Source
    is_enum: bool


class Member(Row):
    size: I64
    record: I32  # Its type, if its shape is RECORD and TBAA may have that type.
    next: I32  # Another at the same offset.
    shape: U8  # Shape
    declared: U8  # Declared
    is_required: bool


class Records(Struct):
    batch: Batch
    layout: IrLayout
    rows: Vector[Record]
    members: Vector[Member]
    by_item: IntMap  # By source and item.
    by_key: IntMap  # The first record, by source and key.
    by_identifier: IntMap  # Of the names that TBAA types have; _WANTED until a record is found.
    by_offset: IntMap  # The first member, by record and offset.


@kernel
def index_records(records: Records, module: Module, model: Model, summary: Summary) -> None:
    batch = records.batch
    records.rows.clear()
    records.members.clear()
    map_clear(records.by_item)
    map_clear(records.by_key)
    map_clear(records.by_identifier)
    map_clear(records.by_offset)
    for index in range(summary.types_begin, summary.types_end):
        if model.types[index].name != NONE:
            map_put(records.by_identifier, model.types[index].name, _WANTED)
    for node in range(module.metadata_begin, module.metadata_end):
        if batch.metadata[node].kind == Kind.COMPOSITE_TYPE:
            summary.has_debug_types = True
            _index_composite(records, node)
    for type_id in range(module.types_begin, module.types_end):
        name = batch.types[type_id].name
        if batch.types[type_id].kind == TypeKind.STRUCT and is_ir_record(batch, name):
            size = NONE if is_ir_base(batch, name) else size_of(records.layout, type_id)
            _add(records, Source.IR_STRUCT, type_id, ir_key(batch, name), size)
            if size != NONE:
                _chain_last(records)


@kernel
def _chain_last(records: Records) -> None:
    """Lets the last record be found by its key."""
    record = records.rows.last()
    record.next = first_with_key(records, record.source, record.key)
    map_put(records.by_key, mix(record.source, record.key), len(records.rows) - 1)


@kernel
def with_identifier(records: Records, name: int) -> int:
    return max(map_get(records.by_identifier, name), NONE)


@kernel
def first_with_key(records: Records, source: int, key: int) -> int:
    return map_get(records.by_key, mix(source, key))


@kernel
def first_at_offset(records: Records, record: int, offset: int) -> int:
    """The first of a record's members at an offset, or NONE. Members are read on demand."""
    row = records.rows[record]
    if row.required == NONE:
        row.required = 0
        if row.source == Source.DEBUG_INFO:
            _read_elements(records, record)
        else:
            _read_ir_members(records, record)
    return map_get(records.by_offset, mix(mix(0, record), offset))


@kernel
def _add(records: Records, source: int, item: int, key: int, size: int) -> Record:
    map_put(records.by_item, mix(source << 32, item), len(records.rows))
    record = records.rows.push()
    record.source, record.item, record.key, record.size = source, item, key, size
    record.identifier = record.next = record.required = NONE
    return record


@kernel
def _index_composite(records: Records, node: int) -> None:
    batch = records.batch
    identifier = string_of(batch, reference(batch, node, Field.IDENTIFIER))
    if identifier != NONE and map_get(records.by_identifier, identifier) == NONE:
        return
    tag = scalar(batch, node, Field.TAG)
    if tag not in _CLASSES and tag != Tag.ENUMERATION_TYPE:
        return
    size = _bytes(batch, node, Field.SIZE)
    key = plain_key(batch, name_of(batch, node))
    record = _add(records, Source.DEBUG_INFO, node, key, size if size > 0 else NONE)
    record.is_enum = tag == Tag.ENUMERATION_TYPE
    record.identifier = identifier
    if size > 0 and record.identifier != NONE:
        map_put(records.by_identifier, record.identifier, len(records.rows) - 1)
    elif size > 0 and not record.is_enum:
        _chain_last(records)


@kernel
def _bytes(batch: Batch, node: int, field: int) -> int:
    return min(max(scalar(batch, node, field), 0) >> 3, LARGEST)


@kernel
def _add_member(records: Records, record: int, offset: int, size: int) -> Member:
    member = records.members.push()
    place_key = mix(mix(0, record), offset)
    member.size, member.record = size, NONE
    member.next = map_get(records.by_offset, place_key)
    map_put(records.by_offset, place_key, len(records.members) - 1)
    return member


@kernel
def _read_elements(records: Records, record: int) -> None:
    batch, row = records.batch, records.rows[record]
    elements = reference(batch, row.item, Field.ELEMENTS)
    for index in range(length(batch, elements)):
        node = element(batch, elements, index)
        if kind_of(batch, node) != Kind.DERIVED_TYPE:
            continue
        tag, flags = scalar(batch, node, Field.TAG), scalar(batch, node, Field.FLAGS)
        if tag not in (Tag.MEMBER, Tag.INHERITANCE) or flags & (Flag.STATIC_MEMBER | Flag.VIRTUAL):
            continue
        offset, size = _bytes(batch, node, Field.OFFSET), _bytes(batch, node, Field.SIZE)
        member = _add_member(records, record, offset, size)
        row.member_names = mix(row.member_names, string_hash(batch, name_of(batch, node)))
        held = _without_aliases(batch, reference(batch, node, Field.BASE_TYPE))
        _describe(records, member, held)
        if tag == Tag.INHERITANCE:
            member.declared = Declared.BASE
        elif flags & Flag.BIT_FIELD:
            member.shape, member.size = Shape.BITS, _bytes(batch, held, Field.SIZE)
        elif size > 0 and not flags & Flag.ARTIFICIAL:
            member.is_required = True
            row.required += 1


@kernel
def _describe(records: Records, member: Member, held: int) -> None:
    batch = records.batch
    tag = scalar(batch, held, Field.TAG)
    member.declared = Declared.OTHER
    if tag in _POINTERS:
        member.shape = Shape.POINTER
        is_named = _has_named_pointee(batch, held)
        member.declared = Declared.POINTER if is_named else Declared.UNTYPED_POINTER
    elif tag in _CLASSES:
        member.shape = Shape.RECORD
        member.record = map_get(records.by_item, mix(Source.DEBUG_INFO << 32, held))
    elif tag == Tag.ENUMERATION_TYPE:
        member.shape, member.declared = Shape.NUMBER, Declared.ENUM
    elif tag == Tag.ARRAY_TYPE:
        member.declared = Declared.ARRAY
    elif kind_of(batch, held) == Kind.BASIC_TYPE and not is_complex(batch, name_of(batch, held)):
        member.shape = Shape.NUMBER


@kernel
def _without_aliases(batch: Batch, node: int) -> int:
    for _ in range(_LONGEST_CHAIN):
        if scalar(batch, node, Field.TAG) not in _ALIASES:
            return node
        node = reference(batch, node, Field.BASE_TYPE)
    return NONE


@kernel
def _has_named_pointee(batch: Batch, pointer: int) -> bool:
    """Whether clang, with pointer TBAA on, gives a pointer a type such as `p1 int`."""
    node = _without_aliases(batch, reference(batch, pointer, Field.BASE_TYPE))
    for _ in range(_LONGEST_CHAIN):
        is_vector = scalar(batch, node, Field.FLAGS) & Flag.VECTOR != 0
        if is_vector or scalar(batch, node, Field.TAG) not in (Tag.POINTER_TYPE, Tag.ARRAY_TYPE):
            break
        node = _without_aliases(batch, reference(batch, node, Field.BASE_TYPE))
    tag = scalar(batch, node, Field.TAG)
    if tag == Tag.BASE_TYPE:
        name = name_of(batch, node)  # Clang counts neither of these as built in.
        return not is_complex(batch, name) and not is_bit_int(batch, name)
    return (tag in _CLASSES or tag == Tag.UNION_TYPE) and name_of(batch, node) != NONE


@kernel
def _read_ir_members(records: Records, record: int) -> None:
    batch, layout, struct = records.batch, records.layout, records.rows[record].item
    for index in range(sub_type_count(batch, struct) if size_of(layout, struct) > 0 else 0):
        held = sub_type(batch, struct, index)
        offset, size = member_offset(layout, struct, index), size_of(layout, held)
        if size == 0:
            continue
        member = _add_member(records, record, offset, size)
        member.record = map_get(records.by_item, mix(Source.IR_STRUCT << 32, held))
        kind = batch.types[held].kind
        if member.record != NONE:
            member.shape = Shape.RECORD
            is_base = is_ir_base(batch, batch.types[held].name)
            member.declared = Declared.BASE if is_base else Declared.UNKNOWN
        elif kind in (TypeKind.POINTER, TypeKind.TYPED_POINTER):
            member.shape = Shape.POINTER
        elif kind == TypeKind.ARRAY:
            member.declared = Declared.ARRAY
        elif kind not in (TypeKind.STRUCT, TypeKind.LITERAL_STRUCT, TypeKind.VECTOR):
            member.shape = Shape.NUMBER
        # Clang pads with bytes, and a pointer at the start may be the vtable's.
        item = sub_type(batch, held, 0) if kind == TypeKind.ARRAY else held
        may_be_vtable = index == 0 and member.shape == Shape.POINTER
        member.is_required = size_of(layout, item) > 1 and not may_be_vtable
        records.rows[record].required += int(member.is_required)

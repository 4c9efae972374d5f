"""Hashes debug types, so that one type has one hash in every unit that describes it.

What counts is the qualified name, the size, and the name, place and type of each element that
`is_compared`. Typedefs are seen through, and files and lines do not count.

A unit may have only a declaration of what a pointer points to, and clang also leaves C++ classes
that are used by value as declarations. So those count by name alone, and a difference shows in
the one type that has it.
"""

from enum import IntEnum

from bcsurvey.bitcode.access import (
    element,
    integer,
    kind_of,
    length,
    name_of,
    reference,
    scalar,
    scalar_at,
    string_of,
)
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.dwarf import Flag, Tag
from bcsurvey.bitcode.kinds import Field, Kind
from bcsurvey.kernels import I32, I64, NONE, Struct, Vector, entry, inlined, kernel
from bcsurvey.kernels.hashing import mix
from bcsurvey.models.hashes.names import LONGEST_NAME, enclosing_scope
from bcsurvey.models.hashes.shapes import Shapes, add_edge, add_vertex, hash_shapes
from bcsurvey.models.hashes.texts import text_hash
from bcsurvey.models.prefetching import prefetch_metadata, prefetch_text


class _View(IntEnum):
    """How much of a node counts. A node has a vertex for each view that is taken of it."""

    WHOLE = 0
    POINTEE = 1
    NAME = 2


_VIEWS = len(_View)
_NOTHING = 0  # The vertex of a null reference.
_MOST_TYPEDEFS = 64
_FORWARD_DECLARATION = 1 << 2
_VIRTUALITY = 3  # Of `spFlags`.
_LAYOUT_FLAGS = Flag.VIRTUAL | Flag.VECTOR | Flag.BIT_FIELD
_RECORDS = (Tag.STRUCTURE_TYPE, Tag.CLASS_TYPE, Tag.UNION_TYPE, Tag.ENUMERATION_TYPE)
_POINTERS = (
    Tag.POINTER_TYPE,
    Tag.REFERENCE_TYPE,
    Tag.RVALUE_REFERENCE_TYPE,
    Tag.PTR_TO_MEMBER_TYPE,
)
_MANGLED_STARTS = tuple(b"_.")  # Itanium's `_ZTS` and Microsoft's `.?A`.
_PARENTHESIS, _END_OF_ARGUMENTS = b"(>"
_SECOND_WORD = 4  # Of an enumerator's value, among its operands.
_PLACED_NAMES = tuple(int.from_bytes(word, "little") for word in (b"(lambda ", b"(unnamed"))


class DebugHashes(Struct):
    batch: Batch
    definitions: Vector[I32]  # Each struct, class, union and enum that is no mere declaration.
    # By module. `-gsimple-template-names` changes the hash of all that names a template.
    has_simple_names: Vector[bool]

    shapes: Shapes
    vertices: Vector[I32]  # By node and view; 0 until it has one.
    viewed: Vector[I32]  # The reverse.
    texts: Vector[I64]


@entry
def hash_debug_types(hashes: DebugHashes) -> None:
    batch = hashes.batch
    hashes.vertices.assign(_VIEWS * len(batch.metadata), 0)
    hashes.texts.assign(len(batch.string_offsets), 0)
    hashes.viewed.append(NONE)
    add_vertex(hashes.shapes, 0)
    for index in range(len(batch.modules)):
        module = batch.modules[index]
        hashes.has_simple_names.append(False)
        prefetch_metadata(batch, module)
        prefetch_text(batch, module)
        for node in range(module.metadata_begin, module.metadata_end):
            if is_record(batch, node) and not is_declaration(batch, node):
                _add_definition(hashes, node)
    hash_shapes(hashes.shapes)


@kernel
def type_hash(hashes: DebugHashes, node: int) -> int:
    """Of a definition, or of one of its elements that `is_compared`."""
    return hashes.shapes.hashes[hashes.vertices[_VIEWS * node + _View.WHOLE]]


@kernel
def name_hash(hashes: DebugHashes, node: int) -> int:
    """Of a definition's qualified name."""
    return hashes.shapes.hashes[hashes.vertices[_VIEWS * node + _View.NAME]]


@kernel
def is_compared(batch: Batch, item: int) -> bool:
    """Whether every unit must list this element. Most methods, for one, it need not."""
    kind = kind_of(batch, item)
    if kind == Kind.SUBPROGRAM:
        flags = scalar(batch, item, Field.SP_FLAGS) | scalar(batch, item, Field.VIRTUALITY)
        return flags & _VIRTUALITY != 0 and not scalar(batch, item, Field.FLAGS) & Flag.ARTIFICIAL
    tag = scalar(batch, item, Field.TAG)
    if kind == Kind.DERIVED_TYPE:
        is_static = scalar(batch, item, Field.FLAGS) & Flag.STATIC_MEMBER != 0
        return tag in (Tag.MEMBER, Tag.INHERITANCE) and not is_static
    if kind == Kind.COMPOSITE_TYPE:
        return tag in (Tag.VARIANT_PART, Tag.VARIANT)
    return kind in (Kind.ENUMERATOR, Kind.SUBRANGE, Kind.GENERIC_SUBRANGE, Kind.VALUE)


@kernel
def is_record(batch: Batch, node: int) -> bool:
    """Whether a node defines or declares a struct, class, union or enum."""
    return (
        kind_of(batch, node) == Kind.COMPOSITE_TYPE and scalar(batch, node, Field.TAG) in _RECORDS
    )


@kernel
def is_declaration(batch: Batch, node: int) -> bool:
    return scalar(batch, node, Field.FLAGS) & _FORWARD_DECLARATION != 0


@inlined
def _add_definition(hashes: DebugHashes, node: int) -> None:
    hashes.definitions.append(node)
    _vertex(hashes, node, _View.WHOLE)
    while len(hashes.shapes.hashes) < len(hashes.viewed):
        viewed = hashes.viewed[len(hashes.shapes.hashes)]
        _describe(hashes, viewed // _VIEWS, viewed % _VIEWS)


@kernel
def _vertex(hashes: DebugHashes, node: int, view: int) -> int:
    """Numbers a vertex. It is described when its turn comes."""
    if node == NONE:
        return _NOTHING
    viewed = _VIEWS * node + view
    if hashes.vertices[viewed] == 0:
        hashes.vertices[viewed] = len(hashes.viewed)
        hashes.viewed.append(viewed)
    return hashes.vertices[viewed]


@kernel
def _link(hashes: DebugHashes, node: int, view: int) -> None:
    add_edge(hashes.shapes, _vertex(hashes, node, view))


@kernel
def _link_type(hashes: DebugHashes, node: int, view: int) -> None:
    batch = hashes.batch
    for _ in range(_MOST_TYPEDEFS):
        if scalar(batch, node, Field.TAG) not in (Tag.TYPEDEF, Tag.TEMPLATE_ALIAS):
            break
        node = reference(batch, node, Field.BASE_TYPE)
    if is_record(batch, node):
        is_pointee = view == _View.POINTEE and name_of(batch, node) != NONE
        view = _View.NAME if is_pointee or _may_be_declared(batch, node) else _View.WHOLE
    _link(hashes, node, view)


@kernel
def _may_be_declared(batch: Batch, node: int) -> bool:
    """Whether it is a C++ class. One whose vtable lies elsewhere has no identifier."""
    if is_declaration(batch, node) or reference(batch, node, Field.VTABLE_HOLDER) != NONE:
        return True
    identifier = string_of(batch, reference(batch, node, Field.IDENTIFIER))
    if identifier == NONE:
        return False
    begin, end = batch.string_offsets[identifier], batch.string_offsets[identifier + 1]
    return begin < end and batch.text[begin] in _MANGLED_STARTS


@kernel
def _describe(hashes: DebugHashes, node: int, view: int) -> None:
    batch, kind = hashes.batch, hashes.batch.metadata[node].kind
    if view == _View.NAME:
        _describe_name(hashes, node)
    elif kind == Kind.DERIVED_TYPE:
        _describe_derived(hashes, node, view)
    elif kind == Kind.COMPOSITE_TYPE:
        _describe_composite(hashes, node, view)
    elif kind == Kind.TUPLE:
        add_vertex(hashes.shapes, kind)
        for index in range(length(batch, node)):
            item = element(batch, node, index)
            if view == _View.POINTEE:  # A signature, or template arguments.
                _link_type(hashes, item, view)
            elif is_compared(batch, item):
                _link(hashes, item, view)
    elif kind == Kind.SUBROUTINE_TYPE:
        add_vertex(hashes.shapes, mix(kind, scalar(batch, node, Field.CC) << 8))
        _link(hashes, reference(batch, node, Field.TYPES), _View.POINTEE)
    elif kind in (Kind.TEMPLATE_TYPE_PARAMETER, Kind.TEMPLATE_VALUE_PARAMETER):
        _describe_argument(hashes, node)
    else:
        _describe_other(hashes, node)


@kernel
def _describe_name(hashes: DebugHashes, node: int) -> None:
    batch = hashes.batch
    name, unique = name_of(batch, node), string_of(batch, reference(batch, node, Field.IDENTIFIER))
    if unique != NONE and (name == NONE or _names_a_place(batch, name)):
        add_vertex(hashes.shapes, text_hash(hashes.texts, batch, unique))
    else:
        add_vertex(hashes.shapes, text_hash(hashes.texts, batch, name))
        _link(hashes, enclosing_scope(batch, node), _View.NAME)
        if name != NONE and _lacks_its_arguments(batch, node, name):
            hashes.has_simple_names[len(hashes.has_simple_names) - 1] = True
            _link(hashes, reference(batch, node, Field.TEMPLATE_PARAMS), _View.POINTEE)


@inlined
def _lacks_its_arguments(batch: Batch, node: int, name: int) -> bool:
    """Whether it is a C++ template's instance, with a name such as plain `vector`."""
    begin, end = batch.string_offsets[name], batch.string_offsets[name + 1]
    is_plain = begin < end and batch.text[end - 1] != _END_OF_ARGUMENTS
    is_instance = is_plain and length(batch, reference(batch, node, Field.TEMPLATE_PARAMS)) > 0
    return is_instance and _may_be_declared(batch, node)


@kernel
def _describe_argument(hashes: DebugHashes, node: int) -> None:
    """A type, an integer, the name of a template, or a pack of those."""
    batch, value = hashes.batch, reference(hashes.batch, node, Field.VALUE)
    label = mix(text_hash(hashes.texts, batch, string_of(batch, value)), integer(batch, value))
    add_vertex(hashes.shapes, label)
    _link_type(hashes, reference(batch, node, Field.TYPE), _View.POINTEE)
    _link(hashes, value if kind_of(batch, value) == Kind.TUPLE else NONE, _View.POINTEE)


@kernel
def _names_a_place(batch: Batch, name: int) -> bool:
    """Whether it holds `(lambda at ../a.h:1:2)`, whose path differs from unit to unit."""
    begin = batch.string_offsets[name]
    end = min(batch.string_offsets[name + 1], begin + LONGEST_NAME) - 8
    parentheses = 0
    for place in range(begin, end):  # With no way out, this becomes vector instructions.
        parentheses += batch.text[place] == _PARENTHESIS
    for place in range(begin, end if parentheses else begin):
        if batch.text.word_at(place) in _PLACED_NAMES:
            return True
    return False


@kernel
def _describe_derived(hashes: DebugHashes, node: int, view: int) -> None:
    batch, tag = hashes.batch, scalar(hashes.batch, node, Field.TAG)
    label = mix(text_hash(hashes.texts, batch, name_of(batch, node)), tag)
    extra = reference(batch, node, Field.EXTRA_DATA)
    if tag in (Tag.MEMBER, Tag.INHERITANCE):
        label = mix(mix(label, _extent(batch, node)), scalar(batch, node, Field.OFFSET))
    add_vertex(hashes.shapes, mix(label, scalar(batch, node, Field.DWARF_ADDRESS_SPACE)))
    base = reference(batch, node, Field.BASE_TYPE)
    _link_type(hashes, base, _View.POINTEE if tag in _POINTERS else view)
    if tag == Tag.PTR_TO_MEMBER_TYPE:
        _link_type(hashes, extra, _View.POINTEE)
    elif tag == Tag.MEMBER and extra != NONE:  # A variant's discriminant.
        _link(hashes, extra, _View.WHOLE)


@kernel
def _describe_composite(hashes: DebugHashes, node: int, view: int) -> None:
    batch, tag = hashes.batch, scalar(hashes.batch, node, Field.TAG)
    label = mix(0, Tag.STRUCTURE_TYPE if tag == Tag.CLASS_TYPE else tag)
    add_vertex(hashes.shapes, mix(label, _extent(batch, node)))
    if tag in _RECORDS:
        _link(hashes, node, _View.NAME)
    _link_type(hashes, reference(batch, node, Field.BASE_TYPE), view)
    _link(hashes, reference(batch, node, Field.ELEMENTS), _View.WHOLE)
    _link(hashes, reference(batch, node, Field.DISCRIMINATOR), _View.WHOLE)


@kernel
def _describe_other(hashes: DebugHashes, node: int) -> None:
    """A basic type, an enumerator, a bound, a virtual method or a constant."""
    batch, kind = hashes.batch, hashes.batch.metadata[node].kind
    label = mix(
        mix(text_hash(hashes.texts, batch, name_of(batch, node)), kind), integer(batch, node)
    )
    for field in (Field.SIZE, Field.ENCODING, Field.VALUE, Field.VIRTUAL_INDEX):
        label = mix(label, scalar(batch, node, field))
    for field in (Field.COUNT, Field.LOWER_BOUND, Field.UPPER_BOUND, Field.STRIDE):
        label = mix(label, scalar(batch, node, field))
    if kind == Kind.ENUMERATOR:
        for position in range(_SECOND_WORD, batch.metadata[node].count):
            label = mix(label, scalar_at(batch, node, position))
    add_vertex(hashes.shapes, label)
    if kind == Kind.SUBPROGRAM:
        _link(hashes, reference(batch, node, Field.TYPE), _View.POINTEE)


@inlined
def _extent(batch: Batch, node: int) -> int:
    flags = scalar(batch, node, Field.FLAGS) & _LAYOUT_FLAGS
    return mix(mix(0, flags), scalar(batch, node, Field.SIZE))

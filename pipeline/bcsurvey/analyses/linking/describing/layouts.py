"""The C++ types that a module defines, with a line for each member, to show where two differ."""

from enum import IntEnum, auto

import numpy as np

from bcsurvey.analyses.linking.describing.dictionary import (
    Dictionary,
    Strings,
    commit,
    starts_with,
    text_of,
    word,
    write,
    write_number,
    write_string,
    written,
)
from bcsurvey.analyses.linking.describing.ir_text import IrText, write_size, write_type
from bcsurvey.bitcode.access import (
    element,
    file_of,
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
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector, entry, kernel
from bcsurvey.kernels.hashing import IntMap, map_setdefault
from bcsurvey.models.hashes.debug_types import DebugHashes, is_compared, name_hash, type_hash
from bcsurvey.models.hashes.names import enclosing_scope, write_qualified_name
from bcsurvey.models.layout.ir_layout import member_offset, size_of

_LONGEST_LAYOUT = 1 << 14
_MOST_ELEMENTS = 1 << 11
_DEEPEST = 32
_IS_UNSIGNED = 2

_ITANIUM, _MICROSOFT, _MANGLED = map(word, ("_ZTS", ".?A", "_Z"))
_IR_STRUCT, _IR_CLASS, _IR_UNION = map(word, ("struct.", "class.", "union."))
_LINE, _BYTES, _COLON, _EQUALS = map(word, ("\n", " bytes", ": ", " = "))
_AT, _BYTE, _BIT, _BASE, _VOID = map(word, (" at ", "byte ", "bit ", "base", "void"))
_VIRTUAL, _IN_SLOT, _FUNCTION = map(word, ("virtual ", " in slot", "function"))
_OPEN, _CLOSE, _SPACE = map(word, "[] ")
_DOT, _PARENTHESIS = ord("."), ord("(")

_SUFFIXES = np.zeros(256, np.int64)
_SUFFIXES[[Tag.POINTER_TYPE, Tag.PTR_TO_MEMBER_TYPE]] = word(" *"), word(" ::*")
_SUFFIXES[[Tag.REFERENCE_TYPE, Tag.RVALUE_REFERENCE_TYPE]] = word(" &"), word(" &&")
_SUFFIXES[Tag.CONST_TYPE] = word(" const")


class Evidence(IntEnum):
    DEBUG_INFO = 0
    IR = auto()


class Layout(Row):
    name_hash: I64
    layout_hash: I64
    module: I32
    name: I32
    layout: I32
    file: I32
    line: I32
    evidence: U8


class Layouts(Struct):
    batch: Batch
    hashes: DebugHashes
    text: IrText
    files: Strings
    names: Dictionary
    layouts: Dictionary
    rows: Vector[Layout]

    definition: int  # The next of `hashes.definitions`.
    first_row: IntMap  # By structural hash.
    modifiers: Vector[I32]


@kernel
def describe_layouts(found: Layouts, module: Module, number: int) -> None:
    batch, definitions = found.batch, found.hashes.definitions
    while (
        found.definition < len(definitions) and definitions[found.definition] < module.metadata_end
    ):
        _describe_debug_type(found, definitions[found.definition], number)
        found.definition += 1
    is_cxx = False
    for global_id in range(module.globals_begin, module.globals_end):
        is_cxx = is_cxx or starts_with(batch, batch.globals[global_id].name, _MANGLED)
    for type_id in range(module.types_begin, module.types_end if is_cxx else 0):
        if (
            batch.types[type_id].kind == TypeKind.STRUCT
            and size_of(found.text.layout, type_id) != NONE
        ):
            _describe_ir_struct(found, type_id, number)


@entry
def has_cxx_types(batch: Batch) -> bool:
    """If not, the debug types need no hashing."""
    for node in range(len(batch.metadata)):
        if batch.metadata[node].kind == Kind.COMPOSITE_TYPE and (
            _is_known_by_name(batch, node) or _mangled_name(batch, node) != NONE
        ):
            return True
    return False


@kernel
def _mangled_name(batch: Batch, node: int) -> int:
    name = string_of(batch, reference(batch, node, Field.IDENTIFIER))
    is_mangled = starts_with(batch, name, _ITANIUM) or starts_with(batch, name, _MICROSOFT)
    return name if is_mangled else NONE


@kernel
def _describe_debug_type(found: Layouts, node: int, module: int) -> None:
    batch = found.batch
    if _is_known_by_name(batch, node):
        key = name_hash(found.hashes, node)
    elif _mangled_name(batch, node) != NONE:
        key = string_hash(batch, _mangled_name(batch, node))
    else:
        return
    row = found.rows.push()
    row.module = module
    row.evidence = Evidence.DEBUG_INFO
    row.name_hash = key + found.hashes.has_simple_names[module]  # Those compare only alike.
    row.layout_hash = type_hash(found.hashes, node)
    row.file = text_of(found.files, batch, file_of(batch, node))
    row.line = scalar(batch, node, Field.LINE) or NONE
    first = map_setdefault(found.first_row, row.layout_hash, len(found.rows) - 1)
    if first == len(found.rows) - 1:
        write_qualified_name(found.names.texts, batch, node)
        row.name = commit(found.names)
        row.layout = _debug_layout(found, node)
    else:
        row.name, row.layout = found.rows[first].name, found.rows[first].layout


@kernel
def _is_known_by_name(batch: Batch, node: int) -> bool:
    """A class with an external vtable has no identifier, so a name without doubt stands in."""
    if reference(batch, node, Field.VTABLE_HOLDER) == NONE:
        return False
    for _ in range(_DEEPEST):
        if node == NONE:
            return True
        is_template = reference(batch, node, Field.TEMPLATE_PARAMS) != NONE
        if is_template or name_of(batch, node) == NONE or kind_of(batch, node) == Kind.SUBPROGRAM:
            break
        node = enclosing_scope(batch, node)
    return False


@kernel
def _is_full(found: Layouts) -> bool:
    """Many types can share one long list of members, so all the layouts have a limit too."""
    batch, out = found.batch, found.layouts
    room = 64 * (_LONGEST_LAYOUT + len(batch.metadata) + len(batch.type_graph.targets))
    return written(out) > _LONGEST_LAYOUT or len(out.texts.characters) > room


@kernel
def _debug_layout(found: Layouts, node: int) -> int:
    batch, out = found.batch, found.layouts
    write_number(out, scalar(batch, node, Field.SIZE) >> 3)
    write(out, _BYTES)
    elements = reference(batch, node, Field.ELEMENTS)
    for index in range(min(length(batch, elements), _MOST_ELEMENTS)):
        item = element(batch, elements, index)
        if _is_full(found):
            break
        if not is_compared(batch, item):
            continue
        write(out, _LINE)
        write(out, _VIRTUAL if kind_of(batch, item) == Kind.SUBPROGRAM else 0)
        write_string(out, batch, name_of(batch, item))
        if kind_of(batch, item) == Kind.SUBPROGRAM:
            write(out, _IN_SLOT)
            write(out, _SPACE)
            write_number(out, scalar(batch, item, Field.VIRTUAL_INDEX))
        elif kind_of(batch, item) == Kind.ENUMERATOR:
            write(out, _EQUALS)
            write_number(out, _enumerator_value(batch, item))
        else:
            _write_member(found, item)
    return commit(out)


@kernel
def _enumerator_value(batch: Batch, enumerator: int) -> int:
    value, bits = scalar(batch, enumerator, Field.VALUE), scalar(batch, enumerator, Field.BIT_WIDTH)
    is_signed = 0 < bits < 64 and not scalar(batch, enumerator, Field.BITS) & _IS_UNSIGNED
    return value << (64 - bits) >> (64 - bits) if is_signed else value


@kernel
def _write_member(found: Layouts, member: int) -> None:
    batch, out = found.batch, found.layouts
    write(out, _BASE if scalar(batch, member, Field.TAG) == Tag.INHERITANCE else 0)
    write(out, _COLON)
    _write_debug_type(found, reference(batch, member, Field.BASE_TYPE))
    is_bit_field = scalar(batch, member, Field.FLAGS) & Flag.BIT_FIELD != 0
    if is_bit_field:
        write(out, _COLON)
        write_number(out, scalar(batch, member, Field.SIZE))
    write(out, _AT)
    write(out, _BIT if is_bit_field else _BYTE)
    write_number(out, scalar(batch, member, Field.OFFSET) >> (0 if is_bit_field else 3))


@kernel
def _write_debug_type(found: Layouts, node: int) -> None:
    """Without typedefs, and with each modifier after what it modifies."""
    batch, out, modifiers = found.batch, found.layouts, found.modifiers
    while len(modifiers) < _DEEPEST and (
        kind_of(batch, node) == Kind.DERIVED_TYPE
        or scalar(batch, node, Field.TAG) == Tag.ARRAY_TYPE
    ):
        modifiers.append(node)
        node = reference(batch, node, Field.BASE_TYPE)
    if node == NONE or kind_of(batch, node) == Kind.SUBROUTINE_TYPE:
        write(out, _VOID if node == NONE else _FUNCTION)
    else:
        write_qualified_name(out.texts, batch, node)
    while len(modifiers):
        node = modifiers.pop()
        write(out, _SUFFIXES[scalar(batch, node, Field.TAG) & 0xFF])
        bounds = reference(batch, node, Field.ELEMENTS)
        for index in range(min(length(batch, bounds), _DEEPEST)):
            write(out, _OPEN)
            write_number(out, max(scalar(batch, element(batch, bounds, index), Field.COUNT), 0))
            write(out, _CLOSE)


@kernel
def _describe_ir_struct(found: Layouts, struct: int, module: int) -> None:
    batch, out = found.batch, found.layouts
    if not _write_source_name(found, batch.types[struct].name):
        return
    row = found.rows.push()
    row.module = module
    row.evidence = Evidence.IR
    row.file = row.line = NONE
    row.name = commit(found.names)
    row.name_hash = found.names.hashes[row.name]
    write_size(found.text, out, struct)
    write(out, _BYTES)
    for index in range(sub_type_count(batch, struct)):
        member = sub_type(batch, struct, index)
        if _is_full(found):
            break
        write(out, _LINE)
        write_type(found.text, out, member, False)
        write(out, _AT)
        write(out, _BYTE)
        write_number(out, member_offset(found.text.layout, struct, index))
    row.layout = commit(out)
    row.layout_hash = out.hashes[row.layout]


@kernel
def _write_source_name(found: Layouts, name: int) -> bool:
    """Writes `ns::T` for `struct.ns::T`. One with a suffix, or in an unnamed scope, is no use."""
    batch = found.batch
    if not (
        starts_with(batch, name, _IR_STRUCT)
        or starts_with(batch, name, _IR_CLASS)
        or starts_with(batch, name, _IR_UNION)
    ):
        return False
    begin, end = batch.string_offsets[name], batch.string_offsets[name + 1]
    while batch.text[begin] != _DOT:
        begin += 1
    for position in range(begin + 1, end):
        if batch.text[position] in (_DOT, _PARENTHESIS):
            return False
    found.names.texts.characters.extend(batch.text, begin + 1, end)
    return True

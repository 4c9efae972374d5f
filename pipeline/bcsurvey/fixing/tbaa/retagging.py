"""Gives a module the converted nodes that it needs, and points its attachments at them."""

from bcsurvey.bitcode.access import element, is_integer, length
from bcsurvey.bitcode.kinds import AttachmentKind, Kind, NamedKind
from bcsurvey.fixing.tbaa.library import Library, LibraryType
from bcsurvey.kernels import I32, NONE, Struct, Vector, entry, inlined, kernel
from bcsurvey.kernels.hashing import IntMap, map_clear, map_get, map_put, mix
from bcsurvey.models.tbaa.formats import Format
from bcsurvey.models.tbaa.model import Model, Use
from bcsurvey.models.tbaa.verifier import unsigned
from bcsurvey.rewriting.edits import (
    Edits,
    add_integer,
    add_string,
    add_tuple,
    set_attachment,
    set_distinct,
    set_named,
)
from bcsurvey.rewriting.errors import RefusedError

_ANY_SIZE = -1  # What LLVM's optimiser writes too.
_SIZE_OF_TYPE = 0


class Retagger(Struct):
    edits: Edits
    model: Model
    library: Library
    converted: int  # How many attachments have a new tag.
    widened: int  # How many of those now alias everything.

    rows: IntMap  # From the node of each tag that is to change to its row.
    items: IntMap  # The module's new metadata, by the library's.
    integers: IntMap
    tags: IntMap  # By row and size.
    copies: IntMap  # By old node.
    stack: Vector[I32]
    elements: Vector[I32]
    ranges: Vector[I32]


@entry
def retag(retagger: Retagger, module: int, are_size_aware: bool) -> None:
    """Converts a module's size-aware tags, or else its others."""
    edits, model, batch = retagger.edits, retagger.model, retagger.edits.batch
    summary, row = model.summaries[module], batch.modules[module]
    for table in (retagger.rows, retagger.items, retagger.integers, retagger.tags, retagger.copies):
        map_clear(table)
    for tag in range(summary.tags_begin, summary.tags_end):
        if (model.tags[tag].format == Format.SIZE_AWARE) == are_size_aware:
            map_put(retagger.rows, model.tags[tag].node, tag)
    for index in range(summary.uses_begin, summary.uses_end):
        _convert_use(retagger, model.uses[index])
    for index in range(row.attachments_begin, row.attachments_end):
        attachment = batch.attachments[index]
        if attachment.kind == AttachmentKind.TBAA_STRUCT and attachment.instruction != NONE:
            set_attachment(edits, index, _copy(retagger, attachment.node))
    for index in range(row.named_begin, row.named_end):
        tag = map_get(retagger.rows, batch.named[index].node)
        if batch.named[index].kind == NamedKind.LLVM_ERRNO_TBAA and tag != NONE:
            set_named(edits, index, _tag(retagger, tag, _SIZE_OF_TYPE))


@inlined
def _convert_use(retagger: Retagger, use: Use) -> None:
    batch, tag = retagger.edits.batch, retagger.model.tags[use.tag]
    if map_get(retagger.rows, tag.node) == NONE:
        return
    # A library call is tagged for the one object that it writes; `memset` for any number.
    callee = batch.instructions[use.instruction].callee
    size = _SIZE_OF_TYPE if callee >= 0 and not batch.globals[callee].is_intrinsic else use.size
    set_attachment(retagger.edits, use.attachment, _tag(retagger, use.tag, size))
    retagger.converted += 1
    if tag.format == Format.SIZE_AWARE:
        retagger.widened += _type(retagger, tag.access).stand_in != NONE


@kernel
def _copy(retagger: Retagger, node: int) -> int:
    """The node to take the place of a `!tbaa.struct` list."""
    if map_get(retagger.copies, node) != NONE:
        return map_get(retagger.copies, node)
    batch, ranges = retagger.edits.batch, retagger.ranges
    has_converted, is_sound = False, length(batch, node) % 3 == 0
    ranges.clear()
    for at in range(0, length(batch, node) - 2, 3):
        offset, size, tag = (
            element(batch, node, at),
            element(batch, node, at + 1),
            element(batch, node, at + 2),
        )
        row = map_get(retagger.rows, tag)
        has_converted |= row != NONE
        is_sound &= (
            is_integer(batch, offset) and is_integer(batch, size) and (tag == NONE or row != NONE)
        )
        if has_converted or tag == NONE:
            ranges.append(_integer(retagger, unsigned(batch, offset)))
            ranges.append(_integer(retagger, unsigned(batch, size)))
            ranges.append(NONE if row == NONE else _tag(retagger, row, unsigned(batch, size)))
    if has_converted and not is_sound:
        raise RefusedError("a !tbaa.struct list is malformed, or mixes formats")
    map_put(retagger.copies, node, add_tuple(retagger.edits, ranges) if has_converted else node)
    return map_get(retagger.copies, node)


@kernel
def _tag(retagger: Retagger, row: int, size: int) -> int:
    is_size_aware = retagger.library.is_size_aware
    key = mix(mix(0, row), size if is_size_aware else 0)
    if map_get(retagger.tags, key) != NONE:
        return map_get(retagger.tags, key)
    tag, elements = retagger.model.tags[row], retagger.elements
    access = _type(retagger, tag.access)
    if access.stand_in == NONE:
        base, offset = _adopt(retagger, _type(retagger, tag.base).item), tag.offset
        accessed = _adopt(retagger, access.item)
    else:
        base = accessed = _adopt(retagger, access.stand_in)
        offset = 0
    elements.assign(1, base)
    elements.append(accessed)
    elements.append(_integer(retagger, offset))
    if is_size_aware:
        is_own = size == _SIZE_OF_TYPE
        elements.append(_integer(retagger, access.size if is_own else max(size, _ANY_SIZE)))
    if tag.is_immutable:
        elements.append(_integer(retagger, 1))
    map_put(retagger.tags, key, add_tuple(retagger.edits, elements))
    return map_get(retagger.tags, key)


@kernel
def _type(retagger: Retagger, row: int) -> LibraryType:
    types, key = retagger.library.types, retagger.model.types[row].fingerprint
    low, high = 0, len(types)
    while low < high:
        middle = (low + high) >> 1
        if types[middle].key < key:
            low = middle + 1
        else:
            high = middle
    if low == len(types) or types[low].key != key:
        raise RefusedError("it changed during the conversion")
    return types[low]


@kernel
def _integer(retagger: Retagger, number: int) -> int:
    if map_get(retagger.integers, number) == NONE:
        map_put(retagger.integers, number, add_integer(retagger.edits, number))
    return map_get(retagger.integers, number)


@kernel
def _adopt(retagger: Retagger, wanted: int) -> int:
    """The module's copy of an item of the library. Each is made after its elements."""
    library, stack = retagger.library, retagger.stack
    stack.assign(1, wanted)
    while len(stack) > 0:
        index, height = stack.last(), len(stack)
        item = library.items[index]
        if map_get(retagger.items, index) != NONE:
            stack.drop()
            continue
        for at in range(item.begin, item.end if item.kind == Kind.TUPLE else item.begin):
            if map_get(retagger.items, library.elements[at]) == NONE:
                stack.append(library.elements[at])
        if len(stack) == height:
            map_put(retagger.items, index, _make(retagger, index))
    return map_get(retagger.items, wanted)


@inlined
def _make(retagger: Retagger, index: int) -> int:
    library, edits, batch = retagger.library, retagger.edits, retagger.edits.batch
    item = library.items[index]
    if item.kind == Kind.VALUE:
        return _integer(retagger, item.begin)
    if item.kind == Kind.STRING:
        batch.text.extend(library.text, item.begin, item.end)
        batch.string_offsets.append(len(batch.text))
        return add_string(edits, len(batch.string_offsets) - 2)
    retagger.elements.clear()
    for at in range(item.begin, item.end):
        retagger.elements.append(map_get(retagger.items, library.elements[at]))
    node = add_tuple(edits, retagger.elements)
    set_distinct(edits, node, item.is_distinct)
    return node

"""Writes a metadata block, of the module or of a function."""

from bcsurvey.bitcode.access import element, scalar_at
from bcsurvey.bitcode.bitstream import ALL, BLOCK, next_entry
from bcsurvey.bitcode.codes import BlockId, MetadataCode
from bcsurvey.bitcode.kinds import Kind, TypeKind
from bcsurvey.bitcode.layouts import ROLE_AT, WIDTH, Role
from bcsurvey.kernels import I64, NONE, Vector, inlined, kernel
from bcsurvey.kernels.hashing import map_get
from bcsurvey.rewriting.attachments import write_global_attachments
from bcsurvey.rewriting.bits import patch_word, rotate_sign
from bcsurvey.rewriting.bitstream import (
    begin_block,
    catch_up,
    close_block,
    copy_block,
    drop_record,
    end_block,
    entry_position,
    open_block,
    replace_record,
    write_record,
)
from bcsurvey.rewriting.edits import first_added
from bcsurvey.rewriting.errors import RefusedError
from bcsurvey.rewriting.layouts import KNOWN_OPERANDS
from bcsurvey.rewriting.state import (
    Writer,
    current_module,
    ids_move,
    moved,
    number_of,
    old_number,
    renumbered,
)
from bcsurvey.rewriting.strings import string_record, write_strings

_BEFORE_NODES = (MetadataCode.STRINGS, MetadataCode.INDEX_OFFSET)


@kernel
def write_metadata(writer: Writer, is_first: bool) -> None:
    """Writes the block whose header the cursor has just passed. New items go in the first."""
    copier, cursor, has_strings = writer.copier, writer.copier.cursor, False
    writer.index_base = NONE
    writer.index.clear()
    open_block(copier)
    while True:
        is_inside = next_entry(cursor, ALL)
        if is_first and not (is_inside and cursor.code in _BEFORE_NODES):
            _write_added(writer, has_strings)
            is_first = False
        if not is_inside:
            break
        if cursor.code == MetadataCode.STRINGS:
            write_strings(writer, is_first and not has_strings)
            has_strings = True
        else:
            _write_entry(writer, cursor.code)
    close_block(copier)


@kernel
def write_missing_metadata(writer: Writer) -> None:
    """Makes a block for the new metadata of a module that has none."""
    if not writer.has_metadata_block and map_get(writer.first_added, NONE) != NONE:
        begin_block(writer.copier, BlockId.METADATA)
        _write_added(writer, False)
        end_block(writer.copier)
    writer.has_metadata_block = True


@kernel
def _write_added(writer: Writer, has_strings: bool) -> None:
    """Numbers the new items of this block, strings first, and writes those that are still due."""
    gap = writer.shared_metadata if writer.function == NONE else writer.local_metadata
    at = old_number(writer, writer.next_metadata)
    first, base = map_get(writer.first_added, writer.function), first_added(writer.edits)
    number = at + (0 if writer.function == NONE else writer.shared_metadata.size)
    gap.at, gap.size = at, 0
    added = first
    while added != NONE:
        writer.numbers[added] = number + gap.size
        gap.size += 1
        added = writer.next_added[added]
    catch_up(writer.copier)
    added, value = first, writer.values.at
    while added != NONE:
        kind = writer.batch.metadata[base + added].kind
        if kind != Kind.STRING or not has_strings:
            writer.index.append(writer.copier.sink.position)
            code = _record_of(writer, base + added, value, writer.record)
            write_record(writer.copier, code, writer.record)
        value += kind == Kind.VALUE
        added = writer.next_added[added]


@inlined
def _write_entry(writer: Writer, code: int) -> None:
    if code == BLOCK:
        copy_block(writer.copier)
    elif code == MetadataCode.NAMED_NODE:
        _write_named_node(writer)
    elif code == MetadataCode.GLOBAL_DECL_ATTACHMENT:
        write_global_attachments(writer)
    elif code == MetadataCode.INDEX_OFFSET:
        _write_index_offset(writer)
    elif code == MetadataCode.INDEX:
        _write_index(writer)
    elif code not in (MetadataCode.NAME, MetadataCode.KIND):
        writer.index.append(entry_position(writer.copier))
        _write_item(writer, code, writer.next_metadata)
        writer.next_metadata += 1


@inlined
def _write_item(writer: Writer, code: int, item: int) -> None:
    cursor, is_changed = writer.copier.cursor, writer.edits.changed_metadata[item] != 0
    if code in (MetadataCode.OLD_NODE, MetadataCode.OLD_FN_NODE):
        if is_changed:
            raise RefusedError("it is from before LLVM 3.6. Upgrade it first, with `opt`")
        is_changed = _renumber_old_node(writer, cursor.record)
    elif is_changed:
        cursor.code = _record_of(writer, item, NONE, cursor.record)
    elif code == MetadataCode.VALUE:
        distance = moved(writer.values, cursor.record[1])
        cursor.record[1] += distance
        is_changed = distance != 0
    elif ids_move(writer) and code != MetadataCode.STRING_OLD:
        is_changed = _renumber_node(writer, writer.batch.metadata[item].layout, cursor.record)
    if is_changed:
        replace_record(writer.copier)


@inlined
def _renumber_node(writer: Writer, layout: int, record: Vector[I64]) -> bool:
    """Says whether any operand moved."""
    for position in range(KNOWN_OPERANDS[layout], len(record)):
        if record[position] != 0:
            raise RefusedError("its debug info has fields from a newer LLVM")
    distances = 0
    for position in range(len(record)):
        role = ROLE_AT[layout, min(position, WIDTH - 1)]
        number = record[position] - (role == Role.REFERENCE)
        distance = (renumbered(writer, number) - number) * (role >= Role.REFERENCE)
        record[position] += distance
        distances |= distance
    return distances != 0


@kernel
def _renumber_old_node(writer: Writer, record: Vector[I64]) -> bool:
    """Up to LLVM 3.5, a node is a list of (type, value) pairs."""
    is_changed, first_type = False, current_module(writer).types_begin
    for position in range(1, len(record), 2):
        kind, number = writer.batch.types[first_type + record[position - 1]].kind, record[position]
        if kind == TypeKind.METADATA:
            record[position] = renumbered(writer, number)
        elif kind != TypeKind.VOID:
            record[position] += moved(writer.values, number)
        is_changed |= record[position] != number
    return is_changed


@kernel
def _record_of(writer: Writer, item: int, value: int, record: Vector[I64]) -> int:
    """Fills a record from the batch, and gives its code. `value` is the id of a new constant."""
    batch, row = writer.batch, writer.batch.metadata[item]
    record.clear()
    if row.kind == Kind.STRING:
        string_record(batch, row.first, record)
        return MetadataCode.STRING_OLD
    if row.kind == Kind.VALUE:
        record.append(writer.integer_type)
        record.append(value)
        return MetadataCode.VALUE
    for position in range(row.count):
        role = ROLE_AT[row.layout, min(position, WIDTH - 1)]
        if role >= Role.REFERENCE:
            record.append(
                number_of(writer, element(batch, item, position)) + (role == Role.REFERENCE)
            )
        else:
            number = scalar_at(batch, item, position)
            record.append(rotate_sign(number) if role == Role.SIGNED else number)
    if row.kind == Kind.TUPLE:
        return MetadataCode.DISTINCT_NODE if row.is_distinct else MetadataCode.NODE
    if row.kind != Kind.ARG_LIST:
        record[0] = record[0] & ~1 | row.is_distinct
    return row.kind


@kernel
def _write_named_node(writer: Writer) -> None:
    record, kept, is_changed = writer.copier.cursor.record, 0, ids_move(writer)
    for index in range(len(record)):
        row = writer.next_named + index
        number = renumbered(writer, record[index])
        if writer.edits.changed_named[row]:
            number, is_changed = number_of(writer, writer.batch.named[row].node), True
        if number != NONE:
            record[kept] = number
            kept += 1
    writer.next_named += len(record)
    record.resize(kept)
    if is_changed:
        replace_record(writer.copier)


@kernel
def _write_index_offset(writer: Writer) -> None:
    """Two halves of 32 bits, which `_write_index` fills in."""
    cursor = writer.copier.cursor
    if len(cursor.record) != 2 or cursor.position - cursor.record_begin != cursor.width + 64:
        raise RefusedError("its metadata index is not as LLVM writes it")
    cursor.record.assign(2, 0)
    replace_record(writer.copier)
    writer.index_base = writer.copier.sink.position
    writer.index.clear()


@kernel
def _write_index(writer: Writer) -> None:
    """ThinLTO's importer finds single nodes by it."""
    copier, record, last = writer.copier, writer.copier.cursor.record, writer.index_base
    if last == NONE:
        drop_record(copier)
        return
    distance = entry_position(copier) - last
    patch_word(copier.sink, last - 64, distance)
    patch_word(copier.sink, last - 32, distance >> 32)
    record.clear()
    for place in range(len(writer.index)):
        record.append(writer.index[place] - last)
        last = writer.index[place]
    replace_record(copier)

"""Writes new constants, and moves the value ids that follow them."""

from bcsurvey.bitcode.bitstream import ALL, BLOCK, next_entry
from bcsurvey.bitcode.codes import BlockId, ConstantCode, SymtabCode, TypeCode, UseListCode
from bcsurvey.bitcode.kinds import Kind, TypeKind, Writing
from bcsurvey.kernels import NONE, inlined, kernel
from bcsurvey.rewriting.bits import rotate_sign
from bcsurvey.rewriting.bitstream import (
    begin_block,
    catch_up,
    close_block,
    copy_block,
    end_block,
    open_block,
    replace_record,
    write_record,
)
from bcsurvey.rewriting.edits import first_added
from bcsurvey.rewriting.errors import RefusedError
from bcsurvey.rewriting.state import Writer, current_module, moved, renumbered

_INTEGER_BITS = 64
_LOW_32_BITS = 0xFFFFFFFF


@kernel
def write_type_table(writer: Writer) -> None:
    """Finds `i64` for the new constants, or else adds it."""
    copier, cursor, is_missing = writer.copier, writer.copier.cursor, False
    open_block(copier)
    while next_entry(cursor, 1):
        if cursor.code == BLOCK:
            copy_block(copier)
        elif cursor.code == TypeCode.NUMENTRY and len(cursor.record) == 1:
            writer.integer_type = _integer_type(writer, cursor.record[0])
            is_missing = writer.integer_type == cursor.record[0]
            cursor.record[0] += is_missing
            replace_record(copier)
    if is_missing:
        catch_up(copier)
        _write_one(writer, TypeKind.INTEGER, _INTEGER_BITS)
    close_block(copier)


@inlined
def _integer_type(writer: Writer, count: int) -> int:
    module = current_module(writer)
    for number in range(min(count, module.types_end - module.types_begin)):
        row = writer.batch.types[module.types_begin + number]
        if row.kind == TypeKind.INTEGER and row.size == _INTEGER_BITS:
            return number
    return count


@kernel
def count_value(writer: Writer) -> None:
    """For each of the module's own values."""
    if writer.values.size and writer.has_metadata_block:
        raise RefusedError("it has constants after its metadata, where no LLVM puts them")
    writer.values.at += 1


@kernel
def write_new_constants(writer: Writer) -> None:
    """They get a block of their own, ahead of the metadata that needs them."""
    if writer.values.size == 0 or writer.has_metadata_block:
        return
    if writer.integer_type == NONE:
        raise RefusedError("its type table does not say how long it is")
    batch = writer.batch
    begin_block(writer.copier, BlockId.CONSTANTS)
    _write_one(writer, ConstantCode.SETTYPE, writer.integer_type)
    for item in range(first_added(writer.edits), len(batch.metadata)):
        if batch.metadata[item].kind == Kind.VALUE:
            number = batch.values[batch.metadata[item].first].payload
            _write_one(writer, ConstantCode.INTEGER, rotate_sign(number))
    end_block(writer.copier)


@kernel
def _write_one(writer: Writer, code: int, operand: int) -> None:
    writer.record.assign(1, operand)
    write_record(writer.copier, code, writer.record)


@kernel
def write_value_block(writer: Writer) -> None:
    """Writes constants, use lists, or the names within a function."""
    copier, cursor, block = writer.copier, writer.copier.cursor, writer.copier.cursor.block
    is_counted = block == BlockId.CONSTANTS and writer.function == NONE
    open_block(copier)
    while next_entry(cursor, 0 if is_counted else ALL):
        if cursor.code == BLOCK:
            copy_block(copier)
        elif is_counted:
            if cursor.code != ConstantCode.SETTYPE:
                count_value(writer)
        elif _renumber(writer, block):
            replace_record(copier)
    close_block(copier)


@inlined
def _renumber(writer: Writer, block: int) -> bool:
    code, record = writer.copier.cursor.code, writer.copier.cursor.record
    if block == BlockId.CONSTANTS:
        return renumber_mentions(writer)
    is_use_list = block == BlockId.USELIST
    if len(record) == 0 or code != (UseListCode.DEFAULT if is_use_list else SymtabCode.ENTRY):
        return False
    position = len(record) - 1 if is_use_list else 0
    distance = moved(writer.values, record[position])
    record[position] += distance
    return distance != 0


@inlined
def renumber_mentions(writer: Writer) -> bool:
    """Moves the ids in the current record, and says whether it changed."""
    cursor, mentions, end = writer.copier.cursor, writer.batch.mentions, writer.mentions_end
    row, distances = writer.next_mention, 0
    while row < end and mentions[row].record <= cursor.record_begin:
        mention = mentions[row]
        row += 1
        if mention.record < cursor.record_begin:
            continue
        number = mention.number + moved(writer.values, mention.number)
        if mention.is_metadata:
            number = renumbered(writer, mention.number)
        if mention.writing == Writing.ABSOLUTE:
            distance, written = number - mention.number, number
        else:
            back = mention.next_value + writer.values.size - number
            distance = back - (mention.next_value - mention.number)
            written = (
                rotate_sign(back) if mention.writing == Writing.SIGNED else back & _LOW_32_BITS
            )
        if distance != 0:
            cursor.record[mention.position] = written
        distances |= distance
    writer.next_mention = row
    return distances != 0

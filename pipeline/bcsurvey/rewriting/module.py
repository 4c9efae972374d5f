"""Writes one module: the top level of the file, and the module block."""

from bcsurvey.bitcode.bitstream import (
    ALL,
    BLOCK,
    TOP_LEVEL_WIDTH,
    begin_stream,
    enter_block,
    next_entry,
    next_record,
    read_block_info,
    skip_block,
)
from bcsurvey.bitcode.codes import BlockId, ModuleCode, SymtabCode
from bcsurvey.bitcode.cursor import Cursor
from bcsurvey.bitcode.kinds import Kind
from bcsurvey.kernels import NONE, entry, inlined, kernel
from bcsurvey.kernels.hashing import map_clear, map_get, map_put
from bcsurvey.rewriting.bits import align, begin_sink, patch_word, put_bytes
from bcsurvey.rewriting.bitstream import (
    catch_up,
    close_block,
    copy_block,
    copy_to,
    entry_position,
    open_block,
    replace_blob_record,
    replace_record,
)
from bcsurvey.rewriting.edits import first_added
from bcsurvey.rewriting.errors import RefusedError
from bcsurvey.rewriting.function import write_function
from bcsurvey.rewriting.metadata import write_metadata, write_missing_metadata
from bcsurvey.rewriting.state import Writer, current_module
from bcsurvey.rewriting.values import (
    count_value,
    write_new_constants,
    write_type_table,
    write_value_block,
)

_MAGIC_BITS = 32
_SMALLEST_BLOCK_BITS = 96
_GLOBALS = (
    ModuleCode.GLOBALVAR,
    ModuleCode.FUNCTION,
    ModuleCode.ALIAS,
    ModuleCode.ALIAS_OLD,
    ModuleCode.IFUNC,
)


@entry
def write_module(writer: Writer, is_resumed: bool) -> bool:
    """Writes the module in the cursor's data. It pauses at a hash, and then gives True.

    All before the hash is then in the sink. Put the new hash in the cursor's record, and resume.
    """
    copier, cursor = writer.copier, writer.copier.cursor
    if is_resumed:
        replace_record(copier)
    else:
        _begin(writer)
        _find_block(writer, BlockId.MODULE)
        open_block(copier)
    while next_entry(cursor, ALL):
        if cursor.code == BLOCK:
            _write_inner_block(writer, cursor.block)
        elif cursor.code == ModuleCode.HASH:
            catch_up(copier)
            _gather_names(writer)
            return True
        else:
            _write_record(writer, cursor.code)
    _write_missing(writer)
    close_block(copier)
    if len(writer.new_names):
        _find_block(writer, BlockId.STRTAB)
        _write_string_table(writer)
    copy_to(copier, 8 * writer.size)
    return False


@kernel
def _begin(writer: Writer) -> None:
    copier, module = writer.copier, current_module(writer)
    writer.strtab_size = _string_table_size(copier.cursor, 8 * writer.size)
    _check_order(copier.cursor, 8 * writer.size)
    begin_stream(copier.cursor, _MAGIC_BITS, 8 * writer.size)
    begin_sink(copier.sink)
    copier.copied, copier.width = 0, TOP_LEVEL_WIDTH
    copier.blocks.clear()
    writer.next_metadata, writer.next_named = module.metadata_begin, module.named_begin
    writer.next_global = writer.next_function = module.globals_begin
    writer.next_attachment = module.attachments_begin
    writer.next_mention, writer.mentions_end = module.mentions_begin, module.mentions_end
    writer.function = writer.integer_type = writer.symtab_offset_at = NONE
    writer.shared_metadata.size = writer.local_metadata.size = writer.local_gap = 0
    writer.values.at = writer.values.size = 0
    writer.has_metadata_block = False
    writer.new_names.clear()
    map_clear(writer.block_words)
    if module.unknown_records and len(writer.edits.homes):
        raise RefusedError("it has records from a newer LLVM, whose ids could not be moved")
    _sort_added(writer)


@kernel
def _sort_added(writer: Writer) -> None:
    """Lists the new items of each block: strings first, and otherwise as they were added."""
    homes, base = writer.edits.homes, first_added(writer.edits)
    writer.numbers.assign(len(homes), NONE)
    writer.next_added.assign(len(homes), NONE)
    map_clear(writer.first_added)
    for takes_strings in (False, True):
        for added in range(len(homes) - 1, -1, -1):
            kind = writer.batch.metadata[base + added].kind
            if (kind == Kind.STRING) == takes_strings:
                writer.next_added[added] = map_get(writer.first_added, homes[added])
                map_put(writer.first_added, homes[added], added)
                writer.values.size += kind == Kind.VALUE


@kernel
def _next_top_level_block(cursor: Cursor, block: int) -> bool:
    """Goes on to just after the header of such a block, if there is one."""
    while cursor.position + _SMALLEST_BLOCK_BITS <= cursor.end:
        if cursor.data.word_at(cursor.position // 8) == 0 or not next_entry(cursor, ALL):
            return False
        if cursor.block == block:
            return True
        skip_block(cursor)
    return False


@kernel
def _find_block(writer: Writer, block: int) -> None:
    if not _next_top_level_block(writer.copier.cursor, block):
        raise RefusedError("it is from before LLVM 5, and has no string table for new names")


@kernel
def _string_table_size(cursor: Cursor, end: int) -> int:
    size = 0
    begin_stream(cursor, _MAGIC_BITS, end)
    if _next_top_level_block(cursor, BlockId.STRTAB):
        enter_block(cursor)
        while next_record(cursor, ALL):
            size = cursor.blob_end - cursor.blob_begin
    return size


@kernel
def _check_order(cursor: Cursor, end: int) -> None:
    """The reader takes function bodies last, and the writer as they come. That must be the same."""
    has_bodies = False
    begin_stream(cursor, _MAGIC_BITS, end)
    _next_top_level_block(cursor, BlockId.MODULE)
    enter_block(cursor)
    while next_entry(cursor, 0):
        if cursor.code == BLOCK:
            if has_bodies and cursor.block in (BlockId.BLOCKINFO, BlockId.METADATA):
                raise RefusedError("its blocks are in an order in which no LLVM writes them")
            has_bodies |= cursor.block == BlockId.FUNCTION
            skip_block(cursor)


@inlined
def _write_inner_block(writer: Writer, block: int) -> None:
    copier = writer.copier
    if block == BlockId.METADATA:
        write_new_constants(writer)
        write_metadata(writer, not writer.has_metadata_block)
        writer.has_metadata_block = True
    elif block == BlockId.FUNCTION:
        _write_missing(writer)
        old, new = copier.cursor.record_begin, entry_position(copier)
        map_put(writer.block_words, old // 32, new // 32)
        write_function(writer)
    elif block == BlockId.VALUE_SYMTAB:
        _write_symbol_table(writer)
    elif block == BlockId.BLOCKINFO:
        begin = copier.cursor.position
        copy_block(copier)
        copier.cursor.position = begin
        read_block_info(copier.cursor)
    elif block == BlockId.TYPE and writer.values.size:
        write_type_table(writer)
    elif block == BlockId.CONSTANTS and writer.values.size:
        write_value_block(writer)
    else:
        copy_block(copier)


@kernel
def _write_missing(writer: Writer) -> None:
    write_new_constants(writer)
    write_missing_metadata(writer)


@inlined
def _write_record(writer: Writer, code: int) -> None:
    cursor = writer.copier.cursor
    if code in _GLOBALS:
        count_value(writer)
        if writer.edits.named_globals[writer.next_global]:
            _write_name(writer, writer.batch.globals[writer.next_global].name)
        writer.next_global += 1
    elif code == ModuleCode.VSTOFFSET:
        if len(cursor.record) != 1 or cursor.position - cursor.record_begin != cursor.width + 32:
            raise RefusedError("the offset of its symbol table is not as LLVM writes it")
        cursor.record[0] = 0
        replace_record(writer.copier)
        writer.symtab_offset_at = writer.copier.sink.position - 32


@kernel
def _write_name(writer: Writer, name: int) -> None:
    record, batch = writer.copier.cursor.record, writer.batch
    begin, end = batch.string_offsets[name], batch.string_offsets[name + 1]
    record[0], record[1] = writer.strtab_size + len(writer.new_names), end - begin
    writer.new_names.extend(batch.text, begin, end)
    replace_record(writer.copier)


@kernel
def _write_symbol_table(writer: Writer) -> None:
    """It says where each function's block lies, for lazy loading."""
    copier, cursor = writer.copier, writer.copier.cursor
    if writer.symtab_offset_at != NONE:
        patch_word(copier.sink, writer.symtab_offset_at, entry_position(copier) // 32)
    open_block(copier)
    while next_entry(cursor, ALL):
        if cursor.code == BLOCK:
            copy_block(copier)
        elif cursor.code == SymtabCode.FNENTRY and len(cursor.record) > 1:
            cursor.record[1] = map_get(writer.block_words, cursor.record[1])
            if cursor.record[1] == NONE:
                raise RefusedError("its symbol table points to no function's block")
            replace_record(copier)
    close_block(copier)


@kernel
def _write_string_table(writer: Writer) -> None:
    copier, cursor, names = writer.copier, writer.copier.cursor, writer.new_names
    open_block(copier)
    while next_record(cursor, ALL):
        replace_blob_record(copier, cursor.blob_end - cursor.blob_begin + len(names))
        put_bytes(copier.sink, cursor.data, cursor.blob_begin, cursor.blob_end)
        put_bytes(copier.sink, names, 0, len(names))
        align(copier.sink)
    close_block(copier)


@kernel
def _gather_names(writer: Writer) -> None:
    """LLVM hashes these too, since they lie outside the module block."""
    batch, module = writer.batch, current_module(writer)
    writer.hashed_names.clear()
    for index in range(module.comdats_begin, module.comdats_end):
        _gather_name(writer, batch.comdats[index].name)
    for index in range(module.globals_begin, module.globals_end):
        _gather_name(writer, batch.globals[index].name)


@inlined
def _gather_name(writer: Writer, name: int) -> None:
    if name != NONE:
        offsets = writer.batch.string_offsets
        writer.hashed_names.extend(writer.batch.text, offsets[name], offsets[name + 1])

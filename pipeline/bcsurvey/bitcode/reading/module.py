"""Reads one module into the batch: the top level of the file, and the module block."""

import numpy as np

from bcsurvey.bitcode.bitstream import (
    ALL,
    BLOCK,
    begin_stream,
    enter_block,
    leave_block,
    next_entry,
    next_record,
    operand,
    read_block_info,
    skip_block,
)
from bcsurvey.bitcode.codes import BlockId, IdentificationCode, ModuleCode, SummaryCode
from bcsurvey.bitcode.cursor import DEPTHS, OUTSIDE
from bcsurvey.bitcode.errors import DamagedBitcodeError, SummaryIndexError
from bcsurvey.bitcode.forms import NUMBERS
from bcsurvey.bitcode.ir_access import has_body
from bcsurvey.bitcode.keep import Keep
from bcsurvey.bitcode.layouts import LANES
from bcsurvey.bitcode.reading.attachments import name_attachments, read_kind_block
from bcsurvey.bitcode.reading.attributes import read_attribute_groups, read_attribute_lists
from bcsurvey.bitcode.reading.constants import read_constants
from bcsurvey.bitcode.reading.edges import add_edges, resolve_type_identifiers
from bcsurvey.bitcode.reading.function import read_function
from bcsurvey.bitcode.reading.globals import (
    finish_globals,
    read_comdat,
    read_global,
    read_symbol_table,
)
from bcsurvey.bitcode.reading.metadata import finish_scope, read_metadata
from bcsurvey.bitcode.reading.state import (
    State,
    add_record_string,
    count_unknown,
    current_module,
    keeps,
)
from bcsurvey.bitcode.reading.type_table import read_type_table
from bcsurvey.kernels import I32, NONE, Vector, entry, kernel
from bcsurvey.kernels.hashing import map_clear

_MAGIC = 0xDEC04342
_MAGIC_BITS = 32
_SMALLEST_BLOCK_BITS = 96
_NEWEST_VERSION = 2
_SINGLE_THREAD = np.frombuffer(b"singlethread", np.int8)
_DASH, _CAPITAL_A, _ZERO, _NINE = b"-A09"
# Attributes come before the types that they name, and old bodies before their callees' names.
# The others are seldom needed.
_PUT_OFF = (
    BlockId.FUNCTION,
    BlockId.PARAMATTR,
    BlockId.PARAMATTR_GROUP,
    BlockId.METADATA_KIND,
    BlockId.OPERAND_BUNDLE_TAGS,
    BlockId.SYNC_SCOPE_NAMES,
)


@entry
def read_module(state: State, size: int, from_text: bool) -> None:
    """Adds the `size` bytes in the cursor's data to the batch."""
    if state.cursor.data.word_at(0) & 0xFFFFFFFF != _MAGIC:
        raise DamagedBitcodeError("no bitcode magic")
    _begin(state, from_text)
    begin_stream(state.cursor, _MAGIC_BITS, 8 * size)
    _read_top_level(state, 8 * size)
    _read_module_block(state)
    if current_module(state).has_summary and not state.has_type_table:
        raise SummaryIndexError("a ThinLTO index, which holds no IR")
    if state.lacks_types:
        raise DamagedBitcodeError("globals without a type table, as before LLVM 3.0")
    _read_names_and_attributes(state)
    finish_globals(state)
    state.shared_ids = len(state.batch.metadata) - state.shared_offset
    state.shared_values = len(state.batch.values) - state.value_offset
    finish_scope(state)
    current_module(state).shared_metadata_end = len(state.batch.metadata)
    _read_bodies(state)
    _name_attachments(state)
    if state.has_type_identifiers:
        resolve_type_identifiers(state)
    if keeps(state, Keep.GRAPH):
        add_edges(state)
    if keeps(state, Keep.SIZES):
        _add_block_sizes(state)
    _end(state)


@kernel
def _begin(state: State, from_text: bool) -> None:
    batch = state.batch
    module = batch.modules.push()
    module.producer = module.triple = module.data_layout = module.source_filename = NONE
    module.inline_asm = module.summary_flags = NONE
    module.from_text = from_text
    module.types_begin = state.types_begin = len(batch.types)
    module.metadata_begin = state.shared_offset = len(batch.metadata)
    module.operands_begin = len(batch.operands)
    module.strings_begin = len(batch.string_offsets) - 1
    module.named_begin = len(batch.named)
    module.globals_begin = len(batch.globals)
    module.instructions_begin = len(batch.instructions)
    module.records_begin = len(batch.records)
    module.attachments_begin = len(batch.attachments)
    module.values_begin = state.value_offset = len(batch.values)
    module.mentions_begin = len(batch.mentions)
    module.comdats_begin = len(batch.comdats)
    module.attribute_groups_begin = len(batch.attribute_groups)
    module.bundles_begin = len(batch.bundles)
    module.block_sizes_begin = len(batch.block_sizes)
    state.attribute_lists_begin = len(batch.attribute_lists.offsets) - 1
    state.settled_uses = len(batch.uses)
    _forget_last_module(state)


@kernel
def _forget_last_module(state: State) -> None:
    state.reads_instructions = keeps(state, Keep.INSTRUCTIONS)
    state.keeps_operands = keeps(state, Keep.OPERANDS)
    state.keeps_mentions = keeps(state, Keep.MENTIONS)
    state.version = state.type_count = state.alloca_address_space = state.declared_blocks = 0
    state.shared_ids = state.local_gap = state.shared_values = state.value_gap = 0
    state.strtab_begin = state.strtab_end = state.cursor.blob_begin = state.cursor.blob_end = 0
    state.function = state.highest_reference = state.integer = NONE
    state.has_type_table = state.lacks_types = state.has_type_identifiers = False
    state.has_opaque_pointers = state.has_pointer_vectors = state.has_lost_values = False
    state.taken.numbers.resize(NUMBERS)
    state.put_off.clear()
    state.highest_references.assign(LANES, 0)
    state.references.clear()
    state.loose_values.clear()
    state.inline_values.clear()
    state.wrappers.clear()
    state.kind_names.clear()
    state.sections.clear()
    state.collectors.clear()
    state.bundle_tags.clear()
    state.sync_scopes.clear()
    map_clear(state.kind_rows)
    map_clear(state.group_rows)
    map_clear(state.derived_types)


@kernel
def _end(state: State) -> None:
    batch, module = state.batch, current_module(state)
    module.types_end = len(batch.types)
    module.metadata_end = len(batch.metadata)
    module.operands_end = len(batch.operands)
    module.strings_end = len(batch.string_offsets) - 1
    module.named_end = len(batch.named)
    module.globals_end = len(batch.globals)
    module.instructions_end = len(batch.instructions)
    module.records_end = len(batch.records)
    module.values_end = len(batch.values)
    module.mentions_end = len(batch.mentions)
    module.comdats_end = len(batch.comdats)
    module.attribute_groups_end = len(batch.attribute_groups)
    module.bundles_end = len(batch.bundles)
    module.block_sizes_end = len(batch.block_sizes)
    module.attachments_end = len(batch.attachments)


@kernel
def _read_top_level(state: State, end: int) -> None:
    """Reads what lies around the module block, and leaves the cursor at that block."""
    cursor = state.cursor
    while cursor.position + _SMALLEST_BLOCK_BITS <= end and not state.strtab_end:
        if not next_entry(cursor, ALL) or cursor.code != BLOCK:
            raise DamagedBitcodeError("a record outside any block")
        if cursor.block == BlockId.IDENTIFICATION:
            _read_identification(state)
        elif cursor.block == BlockId.STRTAB:
            _read_string_table(state)
        elif cursor.block == BlockId.MODULE:
            _put_off_block(state)
        else:
            skip_block(cursor)
        if cursor.data.word_at(cursor.position // 8) == 0:  # Padding.
            break
    if len(state.put_off) != 1:
        raise DamagedBitcodeError("no module block, or more than one")
    _return_to_block(state, BlockId.MODULE, 0)


@kernel
def _read_identification(state: State) -> None:
    enter_block(state.cursor)
    while next_record(state.cursor, ALL):
        code = state.cursor.code
        if code == IdentificationCode.STRING:
            current_module(state).producer = add_record_string(state, 0)
        elif code == IdentificationCode.EPOCH and operand(state.cursor, 0) != 0:
            raise DamagedBitcodeError("a bitcode epoch other than 0, which no LLVM up to 22 writes")


@kernel
def _read_string_table(state: State) -> None:
    cursor = state.cursor
    enter_block(cursor)
    while next_record(cursor, ALL):
        state.strtab_begin, state.strtab_end = cursor.blob_begin, cursor.blob_end


@kernel
def _read_module_block(state: State) -> None:
    enter_block(state.cursor)
    while next_entry(state.cursor, ALL):
        code = state.cursor.code
        if code == BLOCK:
            _read_inner_block(state)
        else:
            _read_record(state, code)


@kernel
def _read_inner_block(state: State) -> None:
    block = state.cursor.block
    if block in _PUT_OFF:
        _put_off_block(state)
    elif block == BlockId.BLOCKINFO:
        read_block_info(state.cursor)
    elif block == BlockId.TYPE:
        read_type_table(state)
    elif block == BlockId.CONSTANTS:
        read_constants(state)
    elif block == BlockId.METADATA:
        read_metadata(state)
    elif block == BlockId.VALUE_SYMTAB and state.has_type_table:
        read_symbol_table(state)
    elif block in (BlockId.GLOBALVAL_SUMMARY, BlockId.FULL_LTO_GLOBALVAL_SUMMARY):
        _read_summary_flags(state)
    else:
        skip_block(state.cursor)


@kernel
def _read_summary_flags(state: State) -> None:
    """They follow the version, and the rest is skipped."""
    cursor, module = state.cursor, current_module(state)
    module.has_summary = True
    module.has_thin_summary = cursor.block == BlockId.GLOBALVAL_SUMMARY
    enter_block(cursor)
    while next_record(cursor, ALL):
        if cursor.code == SummaryCode.FLAGS:
            module.summary_flags = operand(cursor, 0) & 0x7FFFFFFF
        if cursor.code != SummaryCode.VERSION:
            leave_block(cursor)
            return


@kernel
def _read_record(state: State, code: int) -> None:
    module = current_module(state)
    if code in (
        ModuleCode.FUNCTION,
        ModuleCode.GLOBALVAR,
        ModuleCode.ALIAS,
        ModuleCode.ALIAS_OLD,
        ModuleCode.IFUNC,
    ):
        if state.has_type_table:
            read_global(state, code)
        else:
            state.lacks_types = True
    elif code == ModuleCode.VERSION:
        state.version = operand(state.cursor, 0)
        if not 0 <= state.version <= _NEWEST_VERSION:
            raise DamagedBitcodeError("a module version above 2, which no LLVM up to 22 writes")
    elif code == ModuleCode.TRIPLE:
        module.triple = add_record_string(state, 0)
    elif code == ModuleCode.DATALAYOUT:
        module.data_layout = add_record_string(state, 0)
        state.alloca_address_space = _alloca_address_space(state)
    elif code == ModuleCode.SOURCE_FILENAME:
        module.source_filename = add_record_string(state, 0)
    elif code == ModuleCode.COMDAT and keeps(state, Keep.COMDATS):
        read_comdat(state)
    elif code == ModuleCode.ASM:
        module.inline_asm = add_record_string(state, 0)
    elif code == ModuleCode.SECTIONNAME:
        state.sections.append(add_record_string(state, 0))
    elif code == ModuleCode.GCNAME:
        state.collectors.append(add_record_string(state, 0))
    elif not ModuleCode.VERSION <= code <= ModuleCode.IFUNC:
        count_unknown(state)


@kernel
def _alloca_address_space(state: State) -> int:
    """The number after `A` in the data layout that is the current record."""
    text = state.cursor.record
    space, is_inside = 0, False
    for index in range(len(text)):
        if is_inside and _ZERO <= text[index] <= _NINE:
            space = (10 * space + text[index] - _ZERO) & 0xFFFFFF
        else:
            is_inside = text[index] == _CAPITAL_A and (index == 0 or text[index - 1] == _DASH)
    return space


@kernel
def _read_names_and_attributes(state: State) -> None:
    if keeps(state, Keep.ATTRIBUTES):
        if _return_to_block(state, BlockId.PARAMATTR_GROUP, 0) != NONE:
            read_attribute_groups(state)
        if _return_to_block(state, BlockId.PARAMATTR, 0) != NONE:
            read_attribute_lists(state)
    if state.keeps_operands:
        _read_names(state, BlockId.OPERAND_BUNDLE_TAGS, state.bundle_tags)
        _read_names(state, BlockId.SYNC_SCOPE_NAMES, state.sync_scopes)
        if len(state.sync_scopes) == 0:  # Before LLVM 5, the only other scope had no name.
            state.cursor.record.clear()
            for index in range(len(_SINGLE_THREAD)):
                state.cursor.record.append(_SINGLE_THREAD[index])
            state.sync_scopes.append(add_record_string(state, 0))


@kernel
def _read_names(state: State, block: int, names: Vector[I32]) -> None:
    if _return_to_block(state, block, 0) != NONE:
        enter_block(state.cursor)
        while next_record(state.cursor, ALL):
            names.append(add_record_string(state, 0))


@kernel
def _name_attachments(state: State) -> None:
    if len(state.batch.attachments) > current_module(state).attachments_begin:
        if _return_to_block(state, BlockId.METADATA_KIND, 0) != NONE:
            read_kind_block(state)
        name_attachments(state)


@kernel
def _add_block_sizes(state: State) -> None:
    for slot in range(OUTSIDE + 1):
        if state.cursor.sizes[slot]:
            size = state.batch.block_sizes.push()
            size.bits, size.depth = state.cursor.sizes[slot], slot % DEPTHS
            size.block = NONE if slot == OUTSIDE else slot // DEPTHS


@kernel
def _read_bodies(state: State) -> None:
    """They come in the order of the functions that have one."""
    body = _return_to_block(state, BlockId.FUNCTION, 0)
    for function in range(current_module(state).globals_begin, len(state.batch.globals)):
        row = state.batch.globals[function]
        if has_body(row):
            if body == NONE:
                raise DamagedBitcodeError("a function definition without a body")
            read_function(state, function)
            body = _return_to_block(state, BlockId.FUNCTION, body + 1)
    if body != NONE:
        raise DamagedBitcodeError("a function body without a definition")


@kernel
def _put_off_block(state: State) -> None:
    later = state.put_off.push()
    later.block = state.cursor.block
    later.position = state.cursor.position
    later.width = state.cursor.block_width
    later.end = state.cursor.block_end
    later.size_slot = state.cursor.block_size_slot
    skip_block(state.cursor)


@kernel
def _return_to_block(state: State, block: int, begin: int) -> int:
    """Goes back to the header of the first such block from row `begin`. Gives its row, or NONE."""
    for index in range(begin, len(state.put_off)):
        later = state.put_off[index]
        if later.block == block:
            state.cursor.block = block
            state.cursor.position = later.position
            state.cursor.block_width = later.width
            state.cursor.block_end = later.end
            state.cursor.block_size_slot = later.size_slot
            return index
    return NONE

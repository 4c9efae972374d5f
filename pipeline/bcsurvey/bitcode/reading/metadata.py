"""Reads a metadata block, of the module or of a function."""

from bcsurvey.bitcode.bits import read_vbr6
from bcsurvey.bitcode.bitstream import (
    ALL,
    BLOCK,
    enter_block,
    next_entry_inlined,
    operand,
    record_bits,
    skip_block,
)
from bcsurvey.bitcode.codes import MetadataCode
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.bitcode.keep import Keep
from bcsurvey.bitcode.kinds import Kind, TypeKind, ValueKind
from bcsurvey.bitcode.layouts import (
    ABSENT,
    FIRST_LAYOUT,
    LANES,
    choose_layout,
)
from bcsurvey.bitcode.reading.attachments import read_attachments, read_kind
from bcsurvey.bitcode.reading.globals import global_at
from bcsurvey.bitcode.reading.keywords import named_kind_named
from bcsurvey.bitcode.reading.node_operands import store_operands
from bcsurvey.bitcode.reading.state import (
    MOST_METADATA,
    State,
    Wrapper,
    add_record_string,
    count_unknown,
    keeps,
    metadata_id,
    type_at,
)
from bcsurvey.bitcode.reading.type_table import type_kind
from bcsurvey.bitcode.reading.values import add_value, settle_uses, value_row
from bcsurvey.kernels import NONE, inlined, kernel

_IS_NOT_USED_IN_TYPE_REF = 2


@kernel
def read_metadata(state: State) -> None:
    cursor = state.cursor
    state.pending_name = NONE
    enter_block(cursor)
    while next_entry_inlined(cursor, ALL):
        code = cursor.code
        kind = Kind.TUPLE if code == MetadataCode.DISTINCT_NODE else code
        if code == BLOCK:
            skip_block(cursor)
        elif kind != Kind.UNKNOWN and kind < len(FIRST_LAYOUT) and FIRST_LAYOUT[kind] != ABSENT:
            _read_node(state, kind, code)
        elif code == MetadataCode.VALUE:
            _wrap(
                state, type_at(state, 0), value_row(state, operand(cursor, 1)), record_bits(cursor)
            )
        else:
            _read_other(state, code)


@kernel
def finish_scope(state: State) -> None:
    """Completes the metadata of the module, or of a function, once its values are all known."""
    batch = state.batch
    for lane in range(LANES):
        state.highest_reference = max(state.highest_reference, state.highest_references[lane] - 1)
    if not state.highest_reference < len(batch.metadata) < MOST_METADATA:
        raise DamagedBitcodeError("a reference to metadata that does not exist")
    state.highest_reference = NONE
    for index in range(len(state.inline_values)):
        inline = state.inline_values[index]
        batch.operands[inline.operand] = len(batch.metadata)
        _wrap(state, inline.type, inline.value, 0)
    state.inline_values.clear()
    end = len(batch.values)
    settle_uses(state)
    for index in range(len(state.wrappers)):
        _check_wrapper(state, state.wrappers[index], end)
    state.wrappers.clear()


@inlined
def _wrap(state: State, type_id: int, value: int, bits: int) -> None:
    wrapper = state.wrappers.push()
    wrapper.item, wrapper.type = len(state.batch.metadata), type_id
    _add(state, Kind.VALUE, value, bits)


@inlined
def _check_wrapper(state: State, wrapper: Wrapper, values_end: int) -> None:
    values, item = state.batch.values, state.batch.metadata[wrapper.item]
    if item.first >= values_end:
        if not state.has_lost_values:
            raise DamagedBitcodeError("metadata that refers to a value that does not exist")
        item.first = len(values)
        add_value(state, wrapper.type, ValueKind.UNKNOWN, 0)
    elif values[item.first].type == NONE:
        values[item.first].type = wrapper.type


@inlined
def _add(state: State, kind: int, first: int, bits: int) -> None:
    item = state.batch.metadata.push()
    item.kind = kind
    item.first = first
    if keeps(state, Keep.SIZES):
        state.batch.metadata_bits.append(bits)


@inlined
def _read_node(state: State, kind: int, code: int) -> None:
    record = state.cursor.record
    count = len(record)
    bits = record[0] if count else 0
    layout = choose_layout(kind, bits, count)
    _add(state, kind, len(state.batch.operands), record_bits(state.cursor))
    node = state.batch.metadata.last()
    node.count = count
    node.layout = layout
    if kind in (Kind.TUPLE, Kind.ARG_LIST):
        node.is_distinct = code == MetadataCode.DISTINCT_NODE
    else:
        node.is_distinct = bits & 1 != 0
    if kind == Kind.COMPOSITE_TYPE and not bits & _IS_NOT_USED_IN_TYPE_REF:
        state.has_type_identifiers = True
    store_operands(state, layout)


@kernel
def _read_other(state: State, code: int) -> None:
    if code == MetadataCode.STRINGS:
        _read_strings(state)
    elif code == MetadataCode.STRING_OLD:
        _add(state, Kind.STRING, add_record_string(state, 0), record_bits(state.cursor))
    elif code == MetadataCode.NAME:
        state.pending_name = add_record_string(state, 0)
    elif code == MetadataCode.NAMED_NODE:
        _read_named_node(state)
    elif code == MetadataCode.GLOBAL_DECL_ATTACHMENT:
        _read_global_attachments(state)
    elif code == MetadataCode.KIND:
        read_kind(state)
    elif code in (MetadataCode.OLD_NODE, MetadataCode.OLD_FN_NODE):
        _read_old_node(state)
    elif code not in (MetadataCode.INDEX_OFFSET, MetadataCode.INDEX):
        # Every code that LLVM has added since 3.9, but for those above, takes an id.
        _add(state, Kind.UNKNOWN, 0, record_bits(state.cursor))
        count_unknown(state)


@kernel
def _read_strings(state: State) -> None:
    """The blob holds VBR6 lengths, and then from `offset` the characters."""
    cursor = state.cursor
    count, offset = operand(cursor, 0), operand(cursor, 1)
    if not 0 <= offset <= cursor.blob_end - cursor.blob_begin:
        raise DamagedBitcodeError("metadata strings that do not fit their blob")
    position, begin = cursor.blob_begin * 8, cursor.blob_begin + offset
    offsets, end = state.batch.string_offsets, begin
    shift = len(state.batch.text) - begin
    for _ in range(count):
        size, after = read_vbr6(cursor.data, position)
        if after > begin * 8 or not 0 <= size <= cursor.blob_end - end:
            raise DamagedBitcodeError("metadata strings that do not fit their blob")
        _add(state, Kind.STRING, len(offsets) - 1, 8 * size + after - position)
        position, end = after, end + size
        offsets.append(end + shift)
    state.batch.text.extend(cursor.data, begin, end)
    cursor.blob_end = cursor.blob_begin  # Or records without a blob could copy this one again.


@kernel
def _read_named_node(state: State) -> None:
    if state.pending_name == NONE:
        raise DamagedBitcodeError("named metadata without a name")
    kind = named_kind_named(state.batch, state.pending_name)
    for index in range(len(state.cursor.record)):
        named = state.batch.named.push()
        named.kind = kind
        named.name = state.pending_name
        named.node = metadata_id(state, state.cursor.record[index])
    state.pending_name = NONE


@kernel
def _read_global_attachments(state: State) -> None:
    owner = global_at(state, 0)
    if state.function != NONE or state.batch.globals[owner].attachments_end:
        raise DamagedBitcodeError("attachments of a global in the wrong place")
    state.batch.globals[owner].attachments_begin = len(state.batch.attachments)
    read_attachments(state, owner, NONE, 1)
    state.batch.globals[owner].attachments_end = len(state.batch.attachments)


@kernel
def _read_old_node(state: State) -> None:
    """Up to LLVM 3.5, a node is a list of (type, value) pairs."""
    operands = state.batch.operands
    _add(state, Kind.TUPLE, len(operands), record_bits(state.cursor))
    state.batch.metadata.last().layout = FIRST_LAYOUT[Kind.TUPLE]
    for index in range(0, len(state.cursor.record), 2):
        type_id, value = type_at(state, index), operand(state.cursor, index + 1)
        is_metadata = type_kind(state, type_id) == TypeKind.METADATA
        operands.append(metadata_id(state, value) if is_metadata else NONE)
        if is_metadata:
            state.references.append((len(state.batch.metadata) - 1) << 32 | index // 2)
        state.batch.metadata.last().count += 1
        if not is_metadata and type_kind(state, type_id) != TypeKind.VOID:
            inline = state.inline_values.push()
            inline.operand, inline.type = len(operands) - 1, type_id
            inline.value = value_row(state, value)

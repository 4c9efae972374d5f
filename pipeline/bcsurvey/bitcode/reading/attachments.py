"""Reads attachments and the names of their kinds."""

from bcsurvey.bitcode.bitstream import ALL, enter_block, next_record, next_record_inlined, operand
from bcsurvey.bitcode.codes import MetadataCode
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.bitcode.kinds import AttachmentKind, GlobalKind
from bcsurvey.bitcode.reading.keywords import attachment_kind_named
from bcsurvey.bitcode.reading.state import (
    State,
    add_record_string,
    current_module,
    metadata_id,
)
from bcsurvey.kernels import NONE, inlined, kernel
from bcsurvey.kernels.hashing import map_get, map_put


@kernel
def read_kind_block(state: State) -> None:
    enter_block(state.cursor)
    while next_record(state.cursor, ALL):
        if state.cursor.code == MetadataCode.KIND:
            read_kind(state)


@kernel
def read_kind(state: State) -> None:
    map_put(state.kind_rows, operand(state.cursor, 0), len(state.kind_names))
    named = state.kind_names.push()
    named.name = add_record_string(state, 1)
    named.kind = attachment_kind_named(state.batch, named.name)


@kernel
def read_attachment_block(state: State) -> None:
    """A record of odd length starts with an instruction; the others are the function's own."""
    record = state.cursor.record
    enter_block(state.cursor)
    while next_record_inlined(state.cursor, ALL):
        if state.cursor.code != MetadataCode.ATTACHMENT:
            continue
        if len(record) % 2 == 0:
            read_attachments(state, state.function, NONE, 0)
        elif not 0 <= record[0] < len(state.instruction_rows):
            raise DamagedBitcodeError("an attachment to an instruction that does not exist")
        elif state.instruction_rows[record[0]] != NONE:
            read_attachments(state, state.function, state.instruction_rows[record[0]], 1)


@inlined
def read_attachments(state: State, owner: int, instruction: int, first: int) -> None:
    """Takes the (kind, node) pairs from operand `first` on. `name_attachments` completes them."""
    for index in range(first, len(state.cursor.record), 2):
        attachment = state.batch.attachments.push()
        attachment.owner = owner
        attachment.instruction = instruction
        attachment.name = state.cursor.record[index]
        attachment.node = metadata_id(state, operand(state.cursor, index + 1))


@kernel
def name_attachments(state: State) -> None:
    """Replaces the number of each kind by its name, which old files give last."""
    for index in range(current_module(state).attachments_begin, len(state.batch.attachments)):
        attachment = state.batch.attachments[index]
        row = map_get(state.kind_rows, attachment.name)
        if row == NONE:
            raise DamagedBitcodeError("an attachment of a kind that has no name")
        attachment.name = state.kind_names[row].name
        attachment.kind = state.kind_names[row].kind
        if attachment.kind == AttachmentKind.DBG and attachment.instruction == NONE:
            owner = state.batch.globals[attachment.owner]
            if owner.kind == GlobalKind.FUNCTION:
                owner.subprogram = attachment.node

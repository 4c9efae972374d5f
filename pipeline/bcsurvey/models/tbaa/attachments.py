"""Reads a module's tags into the model, starting from what refers to them.

A size-aware type node can look just like a tag, so only the way to a node says what it is.
"""

from bcsurvey.bitcode.access import element, is_integer, is_node, length
from bcsurvey.bitcode.batch import Batch, Module
from bcsurvey.bitcode.kinds import AttachmentKind, NamedKind, Opcode
from bcsurvey.kernels import I32, NONE, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import IntMap, map_clear, map_get, map_put
from bcsurvey.models.prefetching import prefetch_metadata, prefetch_text, prefetch_values
from bcsurvey.models.tbaa.formats import Format, operand, tag_format
from bcsurvey.models.tbaa.model import Model, Summary, Tag
from bcsurvey.models.tbaa.type_nodes import (
    TypeReader,
    close_cycles,
    read_scalar_tag_type,
    read_type,
    start_types,
)
from bcsurvey.models.tbaa.verifier import (
    Rule,
    Verifier,
    may_have_tag,
    start_module,
    unsigned,
    verify_tag,
)

_AHEAD = 24  # Attachments.


class TagReader(Struct):
    batch: Batch
    model: Model
    types: TypeReader
    verifier: Verifier
    tags: Vector[I32]  # Rows, by node of the module.
    copies: IntMap  # The `!tbaa.struct` nodes that have been read.


@inlined
def is_access(opcode: int) -> bool:
    return (opcode == Opcode.LOAD) | (opcode == Opcode.STORE)


@kernel
def read_module(reader: TagReader, module: int, salt: int) -> None:
    batch, model = reader.batch, reader.model
    start_types(reader.types, module, salt)
    start_module(reader.verifier)
    map_clear(reader.copies)
    summary = model.summaries[module]
    summary.types_begin, summary.tags_begin = len(model.types), len(model.tags)
    summary.uses_begin = len(model.uses)

    row = batch.modules[module]
    reader.tags.assign(row.metadata_end - row.metadata_begin, NONE)
    if _has_tags(batch, row):
        prefetch_metadata(batch, row)
        prefetch_text(batch, row)
        prefetch_values(batch, row)
    for index in range(row.attachments_begin, row.attachments_end):
        coming = batch.attachments[min(index + _AHEAD, len(batch.attachments) - 1)]
        batch.instructions.prefetch(coming.instruction)
        attachment = batch.attachments[index]
        if attachment.kind == AttachmentKind.TBAA and attachment.instruction != NONE:
            _read_use(reader, index)
        elif attachment.kind == AttachmentKind.TBAA_STRUCT and attachment.instruction != NONE:
            summary.copies += 1
            _read_copy(reader, attachment.node, attachment.owner)
    for index in range(row.named_begin, row.named_end):
        if batch.named[index].kind == NamedKind.LLVM_ERRNO_TBAA:
            _read_tag(reader, batch.named[index].node)

    close_cycles(reader.types, summary.types_begin)
    summary.types_end, summary.tags_end = len(model.types), len(model.tags)
    summary.uses_end = len(model.uses)
    summary.tagged_instructions = summary.uses_end - summary.uses_begin
    for index in range(summary.tags_begin, summary.tags_end):
        _summarise(model, summary, model.tags[index], row.from_text)


@inlined
def _has_tags(batch: Batch, module: Module) -> bool:
    for index in range(module.attachments_begin, module.attachments_end):
        if batch.attachments[index].kind == AttachmentKind.TBAA:
            return True
    return False


@inlined
def _summarise(model: Model, summary: Summary, tag: Tag, is_from_text: bool) -> None:
    summary.formats |= 1 << tag.format
    if tag.instructions == 0:
        return
    summary.format = tag.format if summary.format in (Format.NONE, tag.format) else Format.MIXED
    summary.invalid_tags += int(tag.rule != Rule.VALID)
    # LLVM's parser turns a scalar tag `T` into `{T, T, 0}`.
    is_bare = tag.base == tag.access and tag.access != NONE
    if is_from_text and is_bare and model.types[tag.access].format == Format.SCALAR:
        summary.may_be_upgraded = True
        summary.formats |= 1 << Format.SCALAR


@inlined
def _read_use(reader: TagReader, row: int) -> None:
    attachment = reader.batch.attachments[row]
    index = _read_tag(reader, attachment.node)
    if index == NONE:
        return
    instruction, use = reader.batch.instructions[attachment.instruction], reader.model.uses.push()
    opcode = instruction.opcode
    use.type = instruction.type if opcode == Opcode.VA_ARG else instruction.operand_type
    use.function, use.instruction, use.tag = attachment.owner, attachment.instruction, index
    use.attachment, use.is_access = row, is_access(opcode)
    tag = reader.model.tags[index]
    tag.instructions += 1
    tag.accesses += int(use.is_access)
    if tag.rule == Rule.VALID and not may_have_tag(opcode):
        tag.rule = Rule.INSTRUCTION
    if tag.rule != Rule.VALID and tag.first_function == NONE:
        tag.first_function = attachment.owner


@kernel
def _read_copy(reader: TagReader, node: int, function: int) -> None:
    batch = reader.batch
    if map_get(reader.copies, node) != NONE:
        return
    map_put(reader.copies, node, 0)
    for position in range(0, length(batch, node), 3):
        offset, size = element(batch, node, position), operand(batch, node, position + 1)
        tag = operand(batch, node, position + 2)
        row = reader.model.ranges.push()
        row.module, row.node, row.tag = reader.types.module, node, _read_tag(reader, tag)
        row.function = function
        row.offset, row.size = unsigned(batch, offset), unsigned(batch, size)
        has_numbers = is_integer(batch, offset) and is_integer(batch, size)
        has_tag = tag == NONE or row.tag != NONE
        row.is_malformed = not (has_numbers and has_tag and length(batch, node) % 3 == 0)


@inlined
def _read_tag(reader: TagReader, node: int) -> int:
    """The row of a tag, or NONE if it is no node."""
    index = NONE if node == NONE else reader.tags[node - reader.types.first_node]
    return _add_tag(reader, node) if index == NONE and is_node(reader.batch, node) else index


@kernel
def _add_tag(reader: TagReader, node: int) -> int:
    batch, model = reader.batch, reader.model
    reader.tags[node - reader.types.first_node] = len(model.tags)
    tag = model.tags.push()
    tag.module, tag.node, tag.operands = reader.types.module, node, length(batch, node)
    tag.first_function = NONE
    tag.format = tag_format(batch, node)
    tag.rule = verify_tag(reader.verifier, batch, node)
    if tag.format == Format.SCALAR:
        tag.base = tag.access = read_scalar_tag_type(reader.types, node)
        flag = 2
    else:
        tag.base = read_type(reader.types, element(batch, node, 0))
        tag.access = read_type(reader.types, element(batch, node, 1))
        tag.offset = unsigned(batch, element(batch, node, 2))
        flag = 4 if tag.format == Format.SIZE_AWARE else 3
    if tag.format == Format.SIZE_AWARE:
        tag.size = unsigned(batch, operand(batch, node, 3))
    tag.is_immutable = unsigned(batch, operand(batch, node, flag)) & 1 == 1
    return len(model.tags) - 1

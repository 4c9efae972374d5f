"""Writes metadata strings."""

from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import Kind
from bcsurvey.kernels import I64, NONE, Vector, inlined, kernel
from bcsurvey.kernels.bits import bit_length
from bcsurvey.kernels.hashing import map_get
from bcsurvey.rewriting.bits import align, put_bytes, put_vbr6
from bcsurvey.rewriting.bitstream import replace_blob_record
from bcsurvey.rewriting.edits import first_added
from bcsurvey.rewriting.state import Writer


@kernel
def write_strings(writer: Writer, takes_added: bool) -> None:
    """The blob holds VBR6 lengths, and then the characters. Its padding is always written anew."""
    batch, copier, strings = writer.batch, writer.copier, writer.record
    record, sink, offsets = copier.cursor.record, copier.sink, batch.string_offsets
    strings.clear()
    for _ in range(record[0]):
        strings.append(batch.metadata[writer.next_metadata].first)
        writer.next_metadata += 1
    added = map_get(writer.first_added, writer.function) if takes_added else NONE
    while added != NONE and batch.metadata[first_added(writer.edits) + added].kind == Kind.STRING:
        strings.append(batch.metadata[first_added(writer.edits) + added].first)
        added = writer.next_added[added]
    length_bits = characters = 0
    for index in range(len(strings)):
        length_bits += 6 * ((bit_length(_size(batch, strings[index]) | 1) + 4) // 5)
        characters += _size(batch, strings[index])
    record[0], record[1] = len(strings), (length_bits + 31) // 32 * 4
    replace_blob_record(copier, record[1] + characters)
    for index in range(len(strings)):
        put_vbr6(sink, _size(batch, strings[index]))
    align(sink)
    begin = end = 0
    for index in range(len(strings)):  # Those that were read together still lie together.
        if offsets[strings[index]] != end:
            put_bytes(sink, batch.text, begin, end)
            begin = offsets[strings[index]]
        end = offsets[strings[index] + 1]
    put_bytes(sink, batch.text, begin, end)
    align(sink)


@kernel
def string_record(batch: Batch, string: int, record: Vector[I64]) -> None:
    """Appends a string's bytes as operands."""
    for index in range(batch.string_offsets[string], batch.string_offsets[string + 1]):
        record.append(batch.text[index])


@inlined
def _size(batch: Batch, string: int) -> int:
    return batch.string_offsets[string + 1] - batch.string_offsets[string]

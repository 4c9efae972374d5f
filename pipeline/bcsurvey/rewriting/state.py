"""What the writer knows while it is in a module, and how ids move.

A block's new metadata goes after its strings and before its nodes. New constants go after the
module's values and before any function's. All that follows moves up.
"""

from bcsurvey.bitcode.batch import Batch, Module
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import IntMap
from bcsurvey.rewriting.bitstream import Copier
from bcsurvey.rewriting.edits import Edits, first_added
from bcsurvey.rewriting.errors import RefusedError


class Gap(Struct):
    """Room for new ids."""

    at: int  # The first old id that moves.
    size: int


class Place(Row):
    """What becomes of an instruction's record."""

    position: I32  # In its function; NONE if it is dropped.
    is_debug_intrinsic: bool


class Writer(Struct):
    copier: Copier
    edits: Edits
    batch: Batch
    module: int
    size: int  # Of its file, in bytes.
    record: Vector[I64]  # A new one.

    # The rows of the batch that the cursor comes to next.
    next_metadata: int
    next_named: int
    next_global: int
    next_function: int
    next_instruction: int
    next_debug_record: int
    debug_records_end: int
    next_attachment: int
    next_mention: int
    mentions_end: int

    function: int  # NONE outside of one.
    local_gap: int  # What a function's ids in the batch have on top: those of functions before it.
    shared_metadata: Gap
    local_metadata: Gap
    values: Gap
    numbers: Vector[I32]  # The new id of each new item.
    next_added: Vector[I32]  # For each new item: the next of the same function, or NONE.
    first_added: IntMap  # By function, or NONE.
    integer_type: int  # The id of `i64`.
    has_metadata_block: bool  # The module's has been written.
    has_local_block: bool  # The current function's has been written.

    index: Vector[I64]  # Where each of the module's nodes and values begins in the sink.
    index_base: int  # The end of the record that says where the index is, or NONE.

    places: Vector[Place]
    kept_instructions: int
    location: Vector[I64]  # The function's last debug location if that was dropped, or else empty.

    block_words: IntMap  # From where each function's block lay to where it lies, in words.
    symtab_offset_at: int  # The bit that is to say where the value symbol table is, or NONE.
    strtab_size: int
    new_names: Vector[U8]
    hashed_names: Vector[U8]


@inlined
def current_module(writer: Writer) -> Module:
    return writer.batch.modules[writer.module]


@inlined
def moved(gap: Gap, number: int) -> int:
    return gap.size * (number >= gap.at)


@inlined
def renumbered(writer: Writer, number: int) -> int:
    """The new id for a metadata id in the file. NONE stays so."""
    return number + moved(writer.shared_metadata, number) + moved(writer.local_metadata, number)


@inlined
def ids_move(writer: Writer) -> bool:
    return writer.shared_metadata.size + writer.local_metadata.size > 0


@kernel
def old_number(writer: Writer, item: int) -> int:
    """The id in the file for one in the batch."""
    module = current_module(writer)
    return item - module.metadata_begin - writer.local_gap * (item >= module.shared_metadata_end)


@kernel
def number_of(writer: Writer, item: int) -> int:
    """The new id for one in the batch. NONE stays so."""
    if item == NONE:
        return NONE
    if item >= first_added(writer.edits):
        home = writer.edits.homes[item - first_added(writer.edits)]
        is_visible = home in (NONE, writer.function)
        number = writer.numbers[item - first_added(writer.edits)]
    else:
        is_visible = item < current_module(writer).shared_metadata_end
        if not is_visible and writer.function != NONE:
            function = writer.batch.globals[writer.function]
            is_visible = function.metadata_begin <= item < function.metadata_end
        number = renumbered(writer, old_number(writer, item))
    if not is_visible:
        raise RefusedError("an edit refers to metadata that is local to another function")
    return number

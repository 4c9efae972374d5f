"""What the reader knows while it is in a module, and the checked ways to ids in the batch."""

from bcsurvey.bitcode.batch import Batch, Module, Value
from bcsurvey.bitcode.bitstream import operand
from bcsurvey.bitcode.cursor import Cursor
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.kernels import I32, I64, NONE, U8, U32, Row, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import IntMap

MOST_METADATA = 1 << 30
SYSTEM_SCOPE = 1


class PutOff(Row):
    """A block that is read only once what follows it is known."""

    block: I64
    position: I64
    width: I64
    end: I64
    size_slot: I64


class InlineValue(Row):
    """A value inside a node from before LLVM 3.6, which still needs a metadata id."""

    operand: I32
    type: I32
    value: I32


class Wrapper(Row):
    """Metadata that stands for a value, which may come later."""

    item: I32
    type: I32


class KindName(Row):
    name: I32
    kind: U8  # AttachmentKind


class Location(Struct):
    scope: int
    inlined_at: int
    line: int
    column: int


class Taken(Struct):
    """What the last instruction or constant record held, by the roles of its form."""

    numbers: Vector[I64]  # By role.
    type: int
    value_types: Vector[I32]  # Of each operand whose role is VALUE.
    first_use: int
    text: int  # String.
    constraints: int  # String.


class State(Struct):
    cursor: Cursor
    batch: Batch

    keep: int
    keeps_operands: bool
    keeps_mentions: bool
    reads_instructions: bool  # Or else only counts them.

    version: int  # 0: absolute value ids. 1: relative ones. 2: names in the string table.
    strtab_begin: int  # In bytes.
    strtab_end: int
    alloca_address_space: int
    has_type_table: bool
    lacks_types: bool  # A global came without a type table before it.
    put_off: Vector[PutOff]
    attribute_lists_begin: int
    group_rows: IntMap  # By an attribute group's id in the file.
    sections: Vector[I32]  # Strings, as are the next three.
    collectors: Vector[I32]
    bundle_tags: Vector[I32]
    sync_scopes: Vector[I32]

    types_begin: int
    type_count: int
    derived_types: IntMap  # See `type_table.derived_type`.
    typed_pointers: Vector[I32]  # Into address space 0, by the number of the pointee; or NONE.
    opaque_pointer: int  # `ptr`, or NONE.
    boolean: int  # `i1`, or NONE.
    integer: int  # `i32`, or NONE.
    has_opaque_pointers: bool
    has_pointer_vectors: bool
    has_plain_pointers: bool  # So a GEP has the type of its base.

    # Value ids become rows as metadata ids do, below.
    shared_values: int
    value_offset: int
    value_gap: int
    first_local_value: int
    # How low a relative id can count back from the last row, `value_gap` aside. No row is as high
    # if ids are absolute, or must be listed as mentions.
    lowest_reach: int
    loose_values: Vector[Value]
    settled_uses: int  # Those from here on may be `~index` of a loose value, or out of range.

    # Metadata ids below `shared_ids` are the module's. The others are the current function's.
    shared_ids: int
    shared_offset: int  # What makes each into an id in the batch,
    local_gap: int  # and what the function's need on top: the metadata of those before it.
    highest_reference: int
    # The same for the operands of nodes, by lane, plus one. As I32, like `batch.operands`, the two
    # might overlap for all that LLVM knows, and it would not vectorise the stores.
    highest_references: Vector[U32]
    # Each is a node, above the 32 bits of a position. Those that lead to nodes become edges.
    references: Vector[I64]
    inline_values: Vector[InlineValue]
    wrappers: Vector[Wrapper]
    pending_name: int  # String: for the next named metadata or struct.
    has_type_identifiers: bool  # Types may be referred to by string, as before LLVM 3.9.
    identified_types: IntMap
    kind_rows: IntMap  # From a kind's number in the file to its row of `kind_names`.
    kind_names: Vector[KindName]

    function: int
    declared_blocks: int
    first_block: int
    instruction_rows: Vector[I32]  # By position in the function; NONE for a debug intrinsic.
    last_location: Location
    has_lost_values: bool  # They are not read, or an unknown record may have taken an id.
    taken: Taken


@inlined
def keeps(state: State, wanted: int) -> bool:
    return state.keep & wanted == wanted


@inlined
def current_module(state: State) -> Module:
    return state.batch.modules.last()


@inlined
def count_unknown(state: State) -> None:
    current_module(state).unknown_records += 1


@inlined
def type_at(state: State, index: int) -> int:
    """The type that an operand of the current record names."""
    number = operand(state.cursor, index)
    if not 0 <= number < state.type_count:
        raise DamagedBitcodeError("a reference to a type that does not exist")
    return state.types_begin + number


@inlined
def sync_scope(state: State, number: int) -> int:
    """Its name, or NONE for the whole system."""
    is_named = number != SYSTEM_SCOPE and 0 <= number < len(state.sync_scopes)
    return state.sync_scopes[number] if is_named else NONE


@inlined
def metadata_id(state: State, number: int) -> int:
    """The batch's id for one in the file. `finish_scope` checks that it came to exist."""
    if not 0 <= number < MOST_METADATA:
        raise DamagedBitcodeError("a reference to metadata that does not exist")
    item = unchecked_metadata_id(state, number)
    state.highest_reference = max(state.highest_reference, item)
    return item


@inlined
def unchecked_metadata_id(state: State, number: int) -> int:
    return number + state.shared_offset + (state.local_gap & -(number >= state.shared_ids))


@inlined
def optional_metadata_id(state: State, number_plus_one: int) -> int:
    return NONE if number_plus_one == 0 else metadata_id(state, number_plus_one - 1)


@inlined
def known_metadata_id(state: State, number: int) -> int:
    """As `metadata_id`, where the metadata must have come already."""
    item = metadata_id(state, number)
    if item >= len(state.batch.metadata):
        raise DamagedBitcodeError("a reference to metadata that does not exist")
    return item


@kernel
def add_string(state: State, begin: int, end: int) -> int:
    """Copies bytes of the file into a new string."""
    state.batch.text.extend(state.cursor.data, begin, end)
    return _close_string(state.batch)


@kernel
def add_record_string(state: State, first: int) -> int:
    """Makes a new string of the current record's operands from `first` on."""
    return add_packed_string(state, first, len(state.cursor.record), 1)


@kernel
def add_packed_string(state: State, first: int, end: int, size: int) -> int:
    """Makes a new string of some operands of the current record, with `size` bytes for each."""
    record, text = state.cursor.record, state.batch.text
    begin, count = len(text), max(end - first, 0)
    text.resize(begin + count * size)
    if size == 1:  # A loop of its own is vectorised.
        for index in range(count):
            text[begin + index] = record[first + index] & 0xFF
    else:
        for index in range(count):
            for byte in range(size):
                text[begin + index * size + byte] = record[first + index] >> 8 * byte & 0xFF
    return _close_string(state.batch)


@inlined
def _close_string(batch: Batch) -> int:
    batch.string_offsets.append(len(batch.text))
    return len(batch.string_offsets) - 2

"""What the reader knows while it is in a module, and the checked ways to ids in the batch."""

from bcsurvey.bitcode.batch import Batch, Module, Value
from bcsurvey.bitcode.bitstream import operand
from bcsurvey.bitcode.cursor import Cursor
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.kernels import I32, I64, NONE, U8, U32, Row, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import IntMap

MOST_METADATA = 1 << 30


class PutOff(Row):
    """A block that is read only once what follows it is known."""

    block: I64
    position: I64
    width: I64
    end: I64


class LooseValue(Row):
    """A value inside a node from before LLVM 3.6, which still needs a metadata id."""

    operand: I32
    value: I32


class Reference(Row):
    """An operand of a node that refers to metadata."""

    node: I32
    position: I32


class KindName(Row):
    name: I32
    kind: U8  # AttachmentKind


class Location(Struct):
    scope: int
    inlined_at: int
    line: int
    column: int


class State(Struct):
    cursor: Cursor
    batch: Batch

    version: int  # 0: absolute value ids. 1: relative ones. 2: names in the string table.
    strtab_begin: int  # In bytes.
    strtab_end: int
    alloca_address_space: int
    has_type_table: bool
    lacks_types: bool  # A global came without a type table before it.
    put_off: Vector[PutOff]
    attribute_lists: Vector[I64]  # The number of each global's.
    attribute_list_bounds: Vector[I32]  # In `batch.attribute_types`.
    group_types: IntMap

    types_begin: int
    type_count: int
    derived_types: IntMap  # See `type_table.derived_type`.
    opaque_pointer: int  # `ptr`, or NONE.
    boolean: int  # `i1`, or NONE.
    has_opaque_pointers: bool
    has_pointer_vectors: bool

    values: Vector[Value]  # By value id: the module's, then the current function's.
    resolved_values: int  # Rows of `batch.values` from here on still hold a value id.

    # Metadata ids below `shared_ids` are the module's. The others are the current function's.
    shared_ids: int
    shared_offset: int  # What makes each into an id in the batch,
    local_gap: int  # and what the function's need on top: the metadata of those before it.
    highest_reference: int
    # Of each operand of the node being read, plus one; or else 0. As I32, like `batch.operands`,
    # the two might overlap for all that LLVM knows, and it would not vectorise the stores.
    targets: Vector[U32]
    references: Vector[Reference]  # Those that lead to nodes become the module's edges.
    loose_values: Vector[LooseValue]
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
    has_lost_values: bool  # An unknown record may or may not have taken a value id.
    next_operand: int  # Of the instruction being read.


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
def add_value(state: State, type_id: int, kind: int, payload: int) -> None:
    value = state.values.push()
    value.type = type_id
    value.kind = kind
    value.payload = payload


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
    record, text = state.cursor.record, state.batch.text
    begin, count = len(text), max(len(record) - first, 0)
    text.resize(begin + count)
    for index in range(count):
        text[begin + index] = record[first + index] & 0xFF
    return _close_string(state.batch)


@inlined
def _close_string(batch: Batch) -> int:
    batch.string_offsets.append(len(batch.text))
    return len(batch.string_offsets) - 2

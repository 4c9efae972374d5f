"""Many modules as flat arrays: what the reader makes and every analysis takes.

An id is a row number in the whole batch, and NONE refers to nothing. A module owns one range of
each vector, `begin` included and `end` not, and never refers outside it. Tables store ids less
the module's `begin`, so that they do not depend on how modules were batched.

The reader guarantees that ids are in range, and nothing more: as in any file that LLVM's verifier
has not seen, a field may refer to the wrong kind of node, and any chain may be a cycle.
"""

from bcsurvey.graph.adjacency import Graph
from bcsurvey.kernels import I32, I64, U8, U16, U32, Row, Struct, Vector

INDIRECT_CALL = -2
INLINE_ASM_CALL = -3


class Module(Row):
    producer: I32  # String: the identification block, which files before LLVM 3.8 lack.
    triple: I32  # String.
    data_layout: I32  # String.
    source_filename: I32  # String.
    types_begin: I32
    types_end: I32
    metadata_begin: I32
    metadata_end: I32
    named_begin: I32
    named_end: I32
    globals_begin: I32
    globals_end: I32
    instructions_begin: I32
    instructions_end: I32
    records_begin: I32
    records_end: I32
    attachments_begin: I32
    attachments_end: I32
    unknown_records: I32
    has_summary: bool  # A ThinLTO or full LTO summary.
    has_wide_case: bool  # A switch has a case that needs more than 64 bits, signed.
    from_text: bool  # LLVM assembled it, so pointee types are gone and scalar tags are rewritten.


class Type(Row):
    """An IR type. Its edges in `type_graph` are its immediate sub-elements.

    Those are an element or pointee, the members, the result and then the parameters, or a target
    extension type's type parameters. Only edges to identified structs can close a cycle.
    """

    size: I64  # Bits of an integer, elements of an array or vector, a pointer's address space.
    name: I32  # String, without `%`: of an identified struct or a target extension type.
    parameters_begin: I32  # A target extension type's integers, in `type_parameters`.
    parameters_end: I32
    constants: I32  # How many aggregate constants have it, other than zeros and undef.
    kind: U8  # TypeKind
    is_packed: bool
    is_vararg: bool
    is_scalable: bool


class Metadata(Row):
    """A string, a value or a node. Read it through `access.py`.

    Module-level metadata comes first, in LLVM's numbering, then that of each function in turn.
    """

    first: I32  # A node's first operand, a string's id, or a value's row.
    count: I32  # Operands.
    kind: U8  # Kind
    layout: U8  # Row of `layouts.LAYOUTS`.
    is_distinct: bool


class Value(Row):
    payload: I64
    type: I32  # NONE when it is not known.
    kind: U8  # ValueKind
    is_wide: bool  # An integer that its payload cannot hold.


class NamedOperand(Row):
    """One operand of named metadata, such as `!llvm.dbg.cu`."""

    name: I32  # String.
    node: I32
    kind: U8  # NamedKind


class Global(Row):
    """A variable, function, alias or ifunc, in the order of the file."""

    name: I32  # String.
    value_type: I32  # A variable's content, or a function's function type.
    address_space: U32
    subprogram: I32  # A function's `!dbg`.
    blocks_begin: I32  # The entry block.
    blocks_end: I32
    instructions_begin: I32
    instructions_end: I32
    records_begin: I32
    records_end: I32
    attachments_begin: I32  # Its own and its instructions'.
    attachments_end: I32
    attribute_types_begin: I32  # What `byval`, `sret` and their like name on opaque pointers.
    attribute_types_end: I32
    calling_convention: U16
    kind: U8  # GlobalKind
    linkage: U8  # As encoded in bitcode.
    is_definition: bool
    is_intrinsic: bool  # Its name starts with `llvm.`.
    debug_intrinsic: U8  # DebugRecordKind: the record that a call to it stands for.


class Block(Row):
    """A basic block. Its edges in `control_flow` are its successors, in LLVM's order.

    It is empty only in a function with unknown records, which may have been its terminators.
    """

    instructions_begin: I32
    instructions_end: I32


class Instruction(Row):
    """An instruction. Calls of `llvm.dbg.*` are left out; they are debug records here."""

    type: I32  # Of the result; NONE if there is none or it is not known.
    # The type loaded, stored, exchanged, allocated or indexed by a GEP, or a call's function
    # type. For other instructions that have operands with types, that of the first. Else NONE.
    operand_type: I32
    callee: I32  # A global, INDIRECT_CALL or INLINE_ASM_CALL; NONE unless this is a call.
    scope: I32  # The debug location; NONE when there is none.
    inlined_at: I32
    line: U32
    column: U16
    opcode: U8  # Opcode
    has_extra_arguments: bool  # A call passes more than its function type has parameters.


class DebugRecord(Row):
    """A `#dbg_*` record, or a call of an `llvm.dbg.*` intrinsic. They are in program order."""

    instruction: I32  # The one that it comes before.
    variable: I32  # Or the label.
    expression: I32
    scope: I32  # The debug location.
    inlined_at: I32
    # What it describes is a row of `values`; or else metadata: an argument list, an empty tuple.
    value: I32
    value_metadata: I32
    assign_id: I32
    address_expression: I32
    location: I32  # The DILocation node. An intrinsic has none.
    kind: U8  # DebugRecordKind
    is_intrinsic: bool


class Attachment(Row):
    """`!kind !node` on a global or an instruction. Debug locations are not among them.

    Those of one global are adjacent, and within them those of one instruction.
    """

    owner: I32  # The global, or the function that holds the instruction.
    instruction: I32  # NONE when it is on the global itself.
    node: I32
    name: I32  # String: the kind's name. Within a module, one kind has one string.
    kind: U8  # AttachmentKind


class Batch(Struct):
    modules: Vector[Module]

    text: Vector[U8]  # Not always UTF-8.
    string_offsets: Vector[I32]  # String `s` is `text[string_offsets[s]:string_offsets[s + 1]]`.

    types: Vector[Type]
    type_graph: Graph
    type_edge_sources: Vector[I32]
    type_parameters: Vector[I64]

    metadata: Vector[Metadata]
    operands: Vector[I32]  # An id, a scalar, or `~index` of a scalar that is too wide for here.
    wide_scalars: Vector[I64]
    values: Vector[Value]
    named: Vector[NamedOperand]
    # References from node to node, over all metadata ids. Strings and values have no edges.
    metadata_graph: Graph
    edge_sources: Vector[I32]
    edge_fields: Vector[U8]  # Field
    edge_positions: Vector[I32]  # Which operand of the record.

    globals: Vector[Global]
    attribute_types: Vector[I32]
    blocks: Vector[Block]
    control_flow: Graph
    instructions: Vector[Instruction]
    records: Vector[DebugRecord]
    attachments: Vector[Attachment]

"""Many modules as flat arrays: what the reader makes and every analysis takes.

An id is a row number in the whole batch, and NONE refers to nothing. A module owns one range of
each vector, `begin` included and `end` not, and never refers outside it. Tables store ids less
the module's `begin`, so that they do not depend on how modules were batched.

The reader guarantees that ids are in range, and nothing more: as in any file that LLVM's verifier
has not seen, a field may refer to the wrong kind of node, and any chain may be a cycle.
`keep.py` says which vectors are filled only on request.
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
    inline_asm: I32  # String.
    types_begin: I32
    types_end: I32
    metadata_begin: I32
    shared_metadata_end: I32  # What follows belongs to single functions.
    metadata_end: I32
    operands_begin: I32  # Of its metadata.
    operands_end: I32
    strings_begin: I32
    strings_end: I32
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
    values_begin: I32
    values_end: I32
    comdats_begin: I32
    comdats_end: I32
    attribute_groups_begin: I32
    attribute_groups_end: I32
    bundles_begin: I32
    bundles_end: I32
    block_sizes_begin: I32
    block_sizes_end: I32
    mentions_begin: I32
    mentions_end: I32
    location_bits: I64  # Of debug locations, less those of debug intrinsics.
    record_bits: I64  # Of debug records and calls of debug intrinsics.
    instruction_count: I32
    record_count: I32
    location_count: I32  # Instructions with a debug location.
    unknown_records: I32
    summary_flags: I32  # Its FS_FLAGS record; NONE without one.
    has_summary: bool  # A ThinLTO or full LTO summary.
    has_thin_summary: bool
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
    """What an operand can be. Those of the module come first, then those of each function.

    A constant that several functions use has a row in each.
    """

    payload: I64
    type: I32  # NONE when it is not known, or there is none.
    kind: U8  # ValueKind


class Constant(Row):
    """A constant that has parts. Its operands, in `uses`, may come later, and even form a cycle.

    A block address has the function and then the INDEX of the block within it.
    """

    operands_begin: I32
    operands_end: I32
    operand_type: I32  # What a GEP indexes, or the function type of inline assembly.
    text: I32  # String: inline assembly, or the words of a GEP's `inrange`.
    constraints: I32  # String: of inline assembly.
    opcode: U8  # Opcode of an expression.
    subcode: U8  # As in `Operation`.
    flags: U8  # As in `Operation`. Assembly: sideeffect 1, alignstack 2, inteldialect 4, unwind 8.


class NamedOperand(Row):
    """One operand of named metadata, such as `!llvm.dbg.cu`."""

    name: I32  # String.
    node: I32
    kind: U8  # NamedKind


class Global(Row):
    """A variable, function, alias or ifunc, in the order of the file."""

    name: I32  # String; NONE if it has none.
    value_type: I32  # A variable's content, or a function's function type.
    address_space: U32
    subprogram: I32  # A function's `!dbg`.
    metadata_begin: I32  # What only its body uses.
    metadata_end: I32
    blocks_begin: I32  # The entry block.
    blocks_end: I32
    instructions_begin: I32
    instructions_end: I32
    records_begin: I32
    records_end: I32
    attachments_begin: I32  # Its own and its instructions'.
    attachments_end: I32
    initializer: I32  # Value: also an alias's aliasee, or an ifunc's resolver.
    personality: I32  # Value.
    prefix: I32  # Value.
    prologue: I32  # Value.
    attributes: I32  # An attribute list.
    comdat: I32
    section: I32  # String.
    collector: I32  # String: a function's `gc`.
    calling_convention: U16
    kind: U8  # GlobalKind
    linkage: U8  # Linkage
    visibility: U8  # Visibility
    dll_storage: U8  # DllStorage
    thread_local: U8  # ThreadLocal
    unnamed_address: U8  # UnnamedAddress
    alignment: U8  # Its logarithm plus one; 0 if none is given.
    code_model: U8  # As in bitcode; 0 if none is given.
    is_constant: bool
    is_externally_initialized: bool
    is_dso_local: bool
    is_definition: bool
    is_intrinsic: bool  # Its name starts with `llvm.`.
    debug_intrinsic: U8  # DebugRecordKind: the record that a call to it stands for.


class Comdat(Row):
    name: I32  # String.
    selection: U8  # Selection


class AttributeGroup(Row):
    """The attributes of one slot. Read them through `ir_access.py`."""

    slot: I32  # FUNCTION_SLOT, RESULT_SLOT, or FIRST_PARAMETER_SLOT plus a position.
    attributes_begin: I32
    attributes_end: I32


class Attribute(Row):
    """As it was written: LLVM would upgrade some, such as `readnone` to `memory(none)`."""

    value: I64  # As in bitcode: bytes for `align`. For a range, the width of its integers.
    type: I32  # What `byval` and its like name, if they do.
    key: I32  # String: of a STRING attribute.
    text: I32  # String: the value of a STRING attribute, or the words of a range.
    kind: U8  # AttributeKind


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


class Operation(Row):
    """The rest of the instruction that has the same row.

    Its operands, in `uses`, are in the order of its record. Successors are not among them,
    but in `control_flow`. Where that order is not the one in LLVM's text:
    a store has (pointer, value), and a select (if true, if false, condition).
    A call, invoke or callbr has the callee and then the arguments; a phi, (value, BLOCK) pairs;
    a switch, the condition and then the cases; a landingpad, its clauses.
    """

    operands_begin: I32
    operands_end: I32
    attributes: I32  # A call's attribute list.
    sync_scope: I32  # String; NONE for the whole system.
    calling_convention: U16
    subcode: U8  # BinaryOperator, Cast, AtomicOperation, TailCall or a comparison's predicate.
    # As in bitcode, where bit 0 of fast-math is the old `fast`: nuw, nsw, exact, inbounds and
    # the like. Also a weak cmpxchg, a landingpad's cleanup,
    # and an alloca's inalloca (1) and swifterror (4).
    flags: U8
    alignment: U8  # Its logarithm plus one; 0 if none is given.
    ordering: U8  # Ordering
    failure_ordering: U8  # Ordering
    is_volatile: bool


class Bundle(Row):
    """An operand bundle. They are in the order of their calls."""

    instruction: I32
    tag: I32  # String.
    operands_begin: I32
    operands_end: I32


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


class BlockSize(Row):
    """The bits in all bitstream blocks of one id, less their sub-blocks, as llvm-bcanalyzer counts.

    A module's add up to the size of its file.
    """

    bits: I64
    block: I32  # BlockId; NONE for what lies outside any block or in one with an id above 31.
    depth: U8  # 0 at the top level, 1 in the module, 2 in a function.


class Mention(Row):
    """An operand of an instruction, bundle or constant record that holds a value or metadata id.

    They are in the order of the file.
    """

    record: I64  # The bit at which the record's abbreviation id begins.
    position: I32  # Which operand.
    number: I32  # The id that it stands for, as the file numbers them.
    next_value: I32  # What a relative id counts back from.
    writing: U8  # Writing
    is_metadata: bool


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
    metadata_bits: Vector[I32]  # Of each one's record; for a string, of its length and text.
    named: Vector[NamedOperand]
    # References from node to node, over all metadata ids. Strings and values have no edges.
    metadata_graph: Graph
    edge_sources: Vector[I32]
    edge_fields: Vector[U8]  # Field
    edge_positions: Vector[I32]  # Which operand of the record.

    values: Vector[Value]
    constants: Vector[Constant]
    uses: Vector[I32]  # Rows of `values`: the operands of operations, bundles and constants.

    attribute_lists: Graph  # From each list to its groups.
    attribute_groups: Vector[AttributeGroup]
    attributes: Vector[Attribute]

    globals: Vector[Global]
    comdats: Vector[Comdat]
    blocks: Vector[Block]
    control_flow: Graph
    instructions: Vector[Instruction]
    operations: Vector[Operation]
    bundles: Vector[Bundle]
    records: Vector[DebugRecord]
    attachments: Vector[Attachment]

    block_sizes: Vector[BlockSize]
    mentions: Vector[Mention]

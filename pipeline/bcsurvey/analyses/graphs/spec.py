"""The tables of nodes and edges."""

import pyarrow as pa

from bcsurvey.schema import BOOL, COUNT, ID, LABEL, MODULE_ID, TEXT, Analysis, Column, Table

METADATA_NODES = Table(
    "metadata_nodes",
    "metadata node, function-local ones too",
    (
        MODULE_ID,
        Column(
            "node_id",
            ID,
            "LLVM's metadata id; function-local nodes are numbered on from it.",
            is_required=True,
        ),
        Column(
            "kind", LABEL, "LLVM's name, such as `DICompositeType` or `MDTuple`.", is_required=True
        ),
        Column("distinct", BOOL, "Whether it is `distinct`.", is_required=True),
        Column("tag", LABEL, "The DWARF tag where the record has one, as `DW_TAG_member`."),
        Column("name", TEXT, "Its `name`, or a file's `filename`, cut at 4,096 bytes."),
        Column("file_id", ID, "The `node_id` of its `file`."),
        Column(
            "line", pa.int32(), "Its `line`. This and the rest are null where the kind has none."
        ),
        Column("size", COUNT, "Its `size`, in bits; null where that is computed at run time."),
        Column("offset", COUNT, "Its `offset`, likewise."),
        Column("flags", pa.int32(), "Its `DIFlags`."),
    ),
    is_graph=True,
)

METADATA_EDGES = Table(
    "metadata_edges",
    "reference from a node to a node",
    (
        MODULE_ID,
        Column("src", ID, "The `node_id` that refers.", is_required=True),
        Column("dst", ID, "The `node_id` referred to.", is_required=True),
        Column(
            "field",
            LABEL,
            "LLVM's name, such as `baseType`; `operands` in a tuple.",
            is_required=True,
        ),
        Column(
            "position",
            ID,
            "The index in the tuple, or of the operand in the record.",
            is_required=True,
        ),
    ),
    is_graph=True,
)

NAMED_METADATA = Table(
    "named_metadata",
    "operand of named metadata, in order",
    (
        MODULE_ID,
        Column("name", TEXT, "Such as `llvm.dbg.cu`."),
        Column("node_id", ID, "The operand."),
    ),
    is_graph=True,
)

ATTACHMENTS = Table(
    "attachments",
    "module, kind of attachment, node, opcode and access type",
    (
        MODULE_ID,
        Column("kind", TEXT, "Such as `tbaa` or `llvm.loop`. Debug locations are no attachments."),
        Column("node_id", ID, "The node attached.", is_required=True),
        Column(
            "opcode", LABEL, "What it is on: an opcode, `function` or `variable`.", is_required=True
        ),
        Column("type_id", ID, "The type loaded, stored or exchanged."),
        Column("count", COUNT, "How many such attachments there are.", is_required=True),
    ),
    is_graph=True,
)

TYPES = Table(
    "types",
    "IR type",
    (
        MODULE_ID,
        Column("type_id", ID, "Its place in the module's type table.", is_required=True),
        Column(
            "kind",
            LABEL,
            "Such as `integer`, `struct`, `pointer` or `typed_pointer`.",
            is_required=True,
        ),
        Column("name", TEXT, "Of a named struct, without `%`, or of a target extension type."),
        Column("size", COUNT, "An integer's bits, a count of elements, a pointer's address space."),
    ),
    is_graph=True,
)

TYPE_EDGES = Table(
    "type_edges",
    "immediate sub-element of an IR type",
    (
        MODULE_ID,
        Column("src", ID, "The `type_id` of the whole.", is_required=True),
        Column("dst", ID, "The `type_id` of the part.", is_required=True),
        Column(
            "position",
            ID,
            "Which part. A function's result is 0, and its parameters follow.",
            is_required=True,
        ),
    ),
    is_graph=True,
)

ANALYSIS = Analysis(
    "graphs",
    version=1,
    tables=(METADATA_NODES, METADATA_EDGES, NAMED_METADATA, ATTACHMENTS, TYPES, TYPE_EDGES),
)

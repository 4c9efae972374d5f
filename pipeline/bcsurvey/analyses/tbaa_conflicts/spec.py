"""The tables and findings of TBAA's types, and of their conflicts in a link."""

import pyarrow as pa

from bcsurvey.schema import (
    BOOL,
    COUNT,
    ID,
    LABEL,
    MODULE_ID,
    TEXT,
    Analysis,
    Column,
    FindingCode,
    Table,
)

_FORMAT = Column("format", LABEL, "`scalar`, `struct-path` or `size-aware`.")
_SIZE = (
    Column("size", COUNT, "In bytes: as stated, or as the size-aware format would need it."),
    Column("size_basis", LABEL, "`known`, `inferred` or `guessed`."),
    Column(
        "size_source",
        LABEL,
        "`stated`, `data-layout`, `debug-info`, `accesses`, `ir-struct`, `offsets` or `default`.",
    ),
)

TYPES = Table(
    "tbaa_types",
    "TBAA root or type node",
    (
        MODULE_ID,
        Column("type_id", ID, "Its `node_id`."),
        Column("kind", LABEL, "`root`, `scalar` or `aggregate`."),
        _FORMAT._replace(meaning=f"{_FORMAT.meaning} Null for a root."),
        Column("name", TEXT, "As written, so mangled in C++; empty for an unnamed C struct."),
        Column("parent_id", ID, "Its parent. Only the size-aware format gives aggregates one."),
        Column("root_id", ID, "Its root."),
        Column("fingerprint", COUNT, "Equal for nodes that a link would merge into one."),
        Column("depth", COUNT, "The longest chain of fields and parents from it to a root."),
        Column("accesses", COUNT, "Loads and stores whose path starts at, crosses or ends at it."),
        Column("array_fields", COUNT, "Fields seen to be arrays, which only recompiling types."),
        *_SIZE,
        Column("is_damaged", BOOL, "Whether it holds a malformed node or a cycle, at any depth."),
        Column("file", TEXT, "Where debug info says that an aggregate is defined."),
        Column("line", COUNT, "The line there."),
        Column("shape", COUNT, "Equal for nodes that differ only in what pointers point to."),
        Column("outline", COUNT, "Equal for nodes whose offsets agree, bases and classes apart."),
        Column("member_names", COUNT, "A hash of them, where debug info shows them."),
        Column("declared", COUNT, "A hash of its fields' `declared`."),
    ),
)

FIELDS = Table(
    "tbaa_fields",
    "field of a TBAA aggregate",
    (
        MODULE_ID,
        Column("type_id", ID, "The aggregate."),
        Column("position", ID, "Which field, from 0."),
        Column("field_type_id", ID, "Its type."),
        Column("offset", COUNT, "In bytes."),
        Column(
            "declared",
            LABEL,
            "What debug info or the IR struct shows it to be: `base`, `array`, `enum`, `pointer`,"
            " `untyped-pointer` (one that clang never names by pointee) or `other`; else null.",
        ),
        *_SIZE,
    ),
)

BUILDS = Table(
    "tbaa_builds",
    "module with valid TBAA, and way in which it was compiled; only a linked one has several",
    (
        MODULE_ID,
        Column("compiler", TEXT, "That of a part of a linked module; else null."),
        Column("format", LABEL, "Of the module's tags, as in `tbaa`."),
        Column("has_pointers", BOOL, "Whether the module has a type for pointers."),
        Column("pointer_tbaa", BOOL, "Whether they are told apart by pointee; null if not shown."),
        Column("untyped_id", ID, "A struct with a member that is accessed as `any pointer`."),
        Column("typed_id", ID, "A type such as `p1 int` that is accessed without a path."),
    ),
)

FUNCTIONS = Table(
    "tbaa_functions",
    "function with an access tag",
    (
        MODULE_ID,
        Column("name", TEXT, "As in the IR."),
        Column(
            "type_ids", pa.list_(ID), "Its tags' base types, and up to 16 structs on each path."
        ),
        Column("parameter_type_ids", pa.list_(ID), "The structs that it reaches from a parameter."),
        Column("returns_pointer", BOOL, "Whether its result is a pointer."),
    ),
)

GLOBALS = Table(
    "tbaa_globals",
    "global variable, offset and tag by which a module loads or stores it directly",
    (
        MODULE_ID,
        Column("name", TEXT, "The variable's."),
        Column("is_local", BOOL, "Whether only this module can name it."),
        Column("is_plain", BOOL, "Whether it holds one scalar type, so that it can be no union."),
        Column("offset", COUNT, "Of the access within the variable."),
        Column("is_store", BOOL, "Whether it is stored, and not loaded."),
        Column("base_id", ID, "The tag's base type."),
        Column("access_id", ID, "Its access type."),
        Column("tag_offset", COUNT, "Its offset."),
        Column("function", TEXT, "The first function with such an access."),
        Column("file", TEXT, "The source file of that access, from debug info."),
        Column("line", COUNT, "Its line."),
    ),
)

CONFLICTS = Table(
    "tbaa_conflicts",
    "module and type node that has another structure elsewhere in a link",
    (
        MODULE_ID,
        Column("link_group", TEXT, "The first `program` in which the two sides meet."),
        Column("root", TEXT, "The root's name."),
        Column("name", TEXT, "The type's."),
        Column("type_id", ID, "The node in this module."),
        Column("severity", LABEL, "`error` if the compiler made the difference."),
        Column(
            "cause",
            LABEL,
            "One of those in [link conflicts](tbaa.md#link-conflicts).",
        ),
        Column("fingerprint", COUNT, "This side. Its modules are the rows that share it."),
        Column("structure", TEXT, "This side's node, as `bag { 0: any pointer, 8: int }`."),
        Column("other_fingerprint", COUNT, "The side that it was compared with."),
        Column("other_structure", TEXT, "That side's node."),
        Column("difference", TEXT, "Where the two first differ."),
        Column("other_module_id", COUNT, "A module of the other side."),
        Column("assumed", BOOL, "Whether the symbols do not show that the two meet."),
    ),
)

LINK_CONFLICT = FindingCode(
    "tbaa-link-conflict",
    "error",
    "Modules of one link describe a type of one root and name differently. Under LTO, LLVM"
    " takes them for two types that cannot alias, and may miscompile. It is an error when the"
    " compiler made the difference, and less when the definitions differ or may.",
    "Rebuild the objects that `bcsurvey report RUN tbaa` lists, or run `bcsurvey fix --for link`."
    " Where the definitions differ, make them agree or rename one: `fix` leaves those."
    " If the modules never meet, set `[tbaa.link_groups]`.",
    fixed_by=("link",),
    has_one_cure=True,
)

SHARED_ROOT = FindingCode(
    "link-tbaa-shared-root",
    "warning",
    "Modules of one link have TBAA trees with no type in common, under a numbered or nameless root."
    " The link makes one tree of them, so that no access of one aliases any of the other.",
    "Have the front end give each tree a root of its own, or run `bcsurvey fix --for link`.",
    fixed_by=("link",),
    has_one_cure=True,
)

PUNNED_GLOBAL = FindingCode(
    "link-tbaa-global",
    "warning",
    "A global variable is stored through one tag and loaded through another that cannot alias it."
    " The load may miss the store.",
    "Access it as one type or through `memcpy`, or build one side with `-fno-strict-aliasing`.",
)

ANALYSIS = Analysis(
    "tbaa-conflicts",
    version=1,
    tables=(TYPES, FIELDS, BUILDS, FUNCTIONS, GLOBALS, CONFLICTS),
    findings=(LINK_CONFLICT, SHARED_ROOT, PUNNED_GLOBAL),
    needs=("programs",),
    is_supporting=True,
)

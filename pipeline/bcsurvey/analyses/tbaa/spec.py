"""The settings, tables and findings of the TBAA analysis."""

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
from bcsurvey.settings import Section


class TbaaSettings(Section, frozen=True):
    """The `[tbaa]` section."""

    # Modules that are linked together: a name, and shell patterns for their `source` or `key`.
    link_groups: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 (msgspec copies it)


SUMMARY = Table(
    "tbaa",
    "module",
    (
        MODULE_ID,
        Column(
            "format",
            LABEL,
            "Of its instructions' tags: `none`, `scalar`, `struct-path`, `size-aware` or `mixed`."
            " Null for `.ll` text whose tags LLVM's parser may have rewritten from `scalar`.",
        ),
        Column("accesses", COUNT, "Loads and stores."),
        Column("tagged_accesses", COUNT, "Those with a tag; the sum of the next three."),
        Column("char_accesses", COUNT, "Those tagged as plain `omnipotent char`."),
        Column("scalar_accesses", COUNT, "Those tagged with another type and no path."),
        Column("path_accesses", COUNT, "Those whose tag has a base type other than its own."),
        Column("tagged_instructions", COUNT, "Instructions with `!tbaa`, calls and atomics too."),
        Column("copies", COUNT, "Instructions with `!tbaa.struct`."),
        Column("roots", COUNT, "Roots."),
        Column("type_nodes", COUNT, "Scalar and aggregate type nodes."),
        Column("depth", COUNT, "The greatest `depth` of a type node."),
        Column("tags", COUNT, "Distinct tags."),
        Column("immutable_tags", COUNT, "Those that mark memory as never written."),
        Column("invalid_tags", COUNT, "Those on instructions that LLVM's verifier refuses."),
        Column("dropped_tags", COUNT, "The `!tbaa` attachments that LLVM drops: all or none."),
        Column("pairs", COUNT, "Pairs of accesses within one function."),
        Column("separated_pairs", COUNT, "Those that TBAA says cannot alias."),
        Column("exact", BOOL, "False if `separated_pairs` ran out of budget and is a lower bound."),
        Column(
            "pointer_tbaa",
            BOOL,
            "Whether clang told pointers apart by pointee; null if the module does not show it.",
        ),
    ),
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

TAGS = Table(
    "tbaa_tags",
    "distinct access tag",
    (
        MODULE_ID,
        Column("tag_id", ID, "Its `node_id`."),
        _FORMAT,
        Column("base_id", ID, "The base type."),
        Column("access_id", ID, "The access type."),
        Column("offset", COUNT, "Of the access within the base type."),
        Column("size", COUNT, "Of the access, where the format states it; -1 is any size."),
        Column("immutable", BOOL, "Whether it marks the memory as never written."),
        Column("instructions", COUNT, "Instructions that have it as `!tbaa`."),
        Column("violation", LABEL, "The verifier's rule that it breaks; null if it is valid."),
    ),
    is_graph=True,
)

COPIES = Table(
    "tbaa_copies",
    "range of a distinct `!tbaa.struct` node",
    (
        MODULE_ID,
        Column("copy_id", ID, "The `node_id` of the list."),
        Column("offset", COUNT, "Where the range starts, in bytes."),
        Column("size", COUNT, "Its length."),
        Column("tag_id", ID, "Its tag."),
    ),
    is_graph=True,
)

PLANS = Table(
    "tbaa_plans",
    "module and format that it has TBAA to convert to",
    (
        MODULE_ID,
        Column("to", LABEL, "`size-aware` or `struct-path`."),
        Column("type_nodes", COUNT, "Type nodes to rewrite."),
        Column("tags", COUNT, "Distinct tags to rewrite."),
        Column("operands", COUNT, "The operands that those have now."),
        Column("operands_added", COUNT, "Those that the other format adds to them."),
        Column("operands_dropped", COUNT, "Those that it drops."),
        Column("sizes_known", COUNT, "Type and field sizes that it needs and that are known."),
        Column("sizes_inferred", COUNT, "Those that are inferred."),
        Column("sizes_guessed", COUNT, "Those that are guessed."),
        Column("array_accesses", COUNT, "Accesses by a path through a struct that holds an array."),
        Column("widened_tags", COUNT, "Tags of whole aggregates, which will alias everything."),
        Column("advice", LABEL, "`convert`, `rebuild-with-g` or `recompile`."),
        Column("reason", LABEL, "Why, in a sentence."),
    ),
)

CONFLICTS = Table(
    "tbaa_conflicts",
    "module, link group and type node that has another structure elsewhere in the group",
    (
        MODULE_ID,
        Column("link_group", TEXT, "The target, then the package or the configured name."),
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
    ),
)

INVALID_TAG = FindingCode(
    "tbaa-invalid-tag",
    "error",
    "A tag breaks a rule of LLVM's verifier. On reading the bitcode, LLVM drops every `!tbaa` in"
    " the module without a word.",
    "Fix the front end or pass that wrote the tag.",
)

LINK_CONFLICT = FindingCode(
    "tbaa-link-conflict",
    "error",
    "Modules of one link group describe a type of one root and name differently. Under LTO, LLVM"
    " takes them for two types that cannot alias, and may miscompile. It is an error when the"
    " compiler made the difference, and less when the definitions differ.",
    "Build the group with one compiler and the same TBAA flags, or give one side its own root with"
    " `bcsurvey convert-tbaa`. If the modules never meet, set `[tbaa.link_groups]`.",
)

ANALYSIS = Analysis(
    "tbaa",
    version=1,
    tables=(SUMMARY, TYPES, FIELDS, TAGS, COPIES, PLANS, CONFLICTS),
    findings=(INVALID_TAG, LINK_CONFLICT),
    settings=TbaaSettings,
    needs=("tbaa-conflicts", "cost"),
)

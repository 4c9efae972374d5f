"""The tables and findings of the TBAA analysis."""

from bcsurvey.analyses.programs.settings import TbaaSettings
from bcsurvey.schema import (
    BOOL,
    COUNT,
    ID,
    LABEL,
    MODULE_ID,
    Analysis,
    Column,
    FindingCode,
    Table,
)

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

TAGS = Table(
    "tbaa_tags",
    "distinct access tag",
    (
        MODULE_ID,
        Column("tag_id", ID, "Its `node_id`."),
        Column("format", LABEL, "`scalar`, `struct-path` or `size-aware`."),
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

INVALID_TAG = FindingCode(
    "tbaa-invalid-tag",
    "error",
    "A tag breaks a rule of LLVM's verifier. On reading the bitcode, LLVM drops every `!tbaa` in"
    " the module without a word.",
    "Fix the front end or pass that wrote the tag.",
)

INVALID_COPY = FindingCode(
    "tbaa-invalid-copy",
    "error",
    "A `!tbaa.struct` is not a list of offsets, sizes and valid tags. LLVM reads it without a word,"
    " and may abort once a pass splits the copy into loads and stores.",
    "Fix the front end or pass that wrote it.",
)

ANALYSIS = Analysis(
    "tbaa",
    version=2,
    tables=(SUMMARY, TAGS, COPIES, PLANS),
    findings=(INVALID_TAG, INVALID_COPY),
    settings=TbaaSettings,
    needs=("tbaa-conflicts", "cost"),
)

"""The tables that say where a module's bytes go."""

from bcsurvey.schema import BOOL, COUNT, LABEL, MODULE_ID, TEXT, Analysis, Column, Table

DEBUG_SIZE = Table(
    "debug_size",
    "module",
    (
        MODULE_ID,
        Column("debug_bytes", COUNT, "Bytes of debug info. All are null if LLVM dropped it."),
        Column("type_bytes", COUNT, "Those that its `debug_types` own."),
        Column("debug_types", COUNT, "How many those are."),
        Column(
            "omitted_types",
            COUNT,
            "Classes that clang knew in full, and left for another module to describe.",
        ),
    ),
)

BITCODE_SIZES = Table(
    "bitcode_sizes",
    "module, kind of block and kind of content",
    (
        MODULE_ID,
        Column("block", LABEL, "Such as `metadata`, `function` or `strtab`.", is_required=True),
        Column(
            "content",
            LABEL,
            "Such as `DISubprogram`, `linkage names` or `debug locations`; else `other`.",
            is_required=True,
        ),
        Column("is_debug", BOOL, "Whether it is debug info.", is_required=True),
        Column("bits", COUNT, "A module's add up to 8 times its `size_bytes`.", is_required=True),
    ),
)

DEBUG_TYPES = Table(
    "debug_types",
    "struct, class, union or enum that a module's debug info defines",
    (
        MODULE_ID,
        Column("name", TEXT, "Its qualified name, or that of its typedef; cut at 4,096 bytes."),
        Column("identifier", TEXT, "Its `identifier`, which in C++ is a mangled name."),
        Column("file", TEXT, "The header or source file that defines it."),
        Column("line", COUNT, "Its line."),
        Column("type_hash", COUNT, "A [structural hash](debug-size.md#types).", is_required=True),
        Column("bytes", COUNT, "The bitcode that it [owns](debug-size.md#who-owns-a-byte)."),
    ),
)

DEBUG_FILES = Table(
    "debug_files",
    "source file of a module that owns debug info",
    (
        MODULE_ID,
        Column("file", TEXT, "Its name, as the compiler wrote it."),
        Column("bytes", COUNT, "The bitcode that describes its types, functions and variables."),
        Column("type_bytes", COUNT, "The part that `debug_types` own."),
    ),
)

ANALYSIS = Analysis(
    "debug-size", version=1, tables=(DEBUG_SIZE, BITCODE_SIZES, DEBUG_TYPES, DEBUG_FILES)
)

"""The tables that hold what was read."""

from bcsurvey.schema import (
    BOOL,
    COUNT,
    MODULE_ID,
    TEXT,
    Analysis,
    Column,
    FindingCode,
    Table,
)

_SOURCE = Column("source", TEXT, "The path as given; in a container, then `!` and the member.")
_KEY = Column("key", TEXT, "`source` less the input's own path. It matches modules across runs.")

MODULES = Table(
    "modules",
    "module",
    (
        Column("module_id", COUNT, "A hash of `source`; unique in the run."),
        _SOURCE,
        _KEY,
        Column("content_hash", TEXT, "XXH3-128 of the module's bitcode, in hexadecimal."),
        Column("producer", TEXT, "What wrote the bitcode, such as `LLVM22.1.8`; null before 3.8."),
        Column("compiler", TEXT, "The front end, from `!llvm.ident` or else the compile unit."),
        Column("triple", TEXT, "The target."),
        Column("source_filename", TEXT, "The file that was compiled."),
        Column("language", TEXT, "As the container, the compile unit or the file name tells it."),
        Column("package", TEXT, "As the container names it."),
        Column("size_bytes", COUNT, "The size of the bitcode."),
        Column("functions", COUNT, "Functions with a body."),
        Column("instructions", COUNT, "Instructions, without debug intrinsics and records."),
        Column("debug_records", COUNT, "Debug records and calls of debug intrinsics."),
        Column("debug_locations", COUNT, "Instructions that have a debug location."),
        Column("nodes", COUNT, "Metadata nodes."),
        Column("debug_nodes", COUNT, "Those of them that are no plain tuples."),
        Column("types", COUNT, "IR types."),
        Column("unknown_records", COUNT, "Records whose code this version does not know."),
        Column("has_summary", BOOL, "Whether it carries a ThinLTO or LTO summary."),
        Column("from_text", BOOL, "Whether LLVM assembled it from `.ll`, upgrading it."),
        Column(
            "duplicate_of",
            COUNT,
            "The `module_id` of the identical module that totals count; null in that one.",
        ),
    ),
)

FAILURES = Table(
    "failures",
    "input not analysed",
    (
        _SOURCE,
        _KEY,
        Column("code", TEXT, "The kind of failure; see [inputs](inputs.md)."),
        Column("message", TEXT, "The cause."),
    ),
)

SOURCE_FILES = Table(
    "source_files",
    "module and source file that debug info names by a relative path",
    (
        MODULE_ID,
        Column("file", TEXT, "As in the column `file` of other tables."),
        Column("directory", TEXT, "What it is relative to."),
    ),
)

SKIPPED = Table(
    "skipped",
    "file or member that holds no module",
    (_SOURCE, Column("reason", TEXT, "What it is instead.")),
)

UNKNOWN_RECORDS = FindingCode(
    "unknown-records",
    "warning",
    "The module holds records that this version cannot read, so its figures may be too low.",
    "Use a bcsurvey that knows the LLVM release that wrote the module.",
)
DEBUG_INFO_DROPPED = FindingCode(
    "debug-info-dropped",
    "warning",
    "LLVM dropped the debug info of a text module as it assembled it, so nothing is known of it.",
    "Repair the debug info or add the `Debug Info Version` flag, or scan the bitcode.",
)

ANALYSIS = Analysis(
    "census",
    version=2,
    tables=(MODULES, FAILURES, SKIPPED, SOURCE_FILES),
    findings=(UNKNOWN_RECORDS, DEBUG_INFO_DROPPED),
    is_supporting=True,
)

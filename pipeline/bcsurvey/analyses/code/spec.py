"""The tables of functions, opcodes and calls."""

from bcsurvey.schema import BOOL, COUNT, ID, LABEL, MODULE_ID, TEXT, Analysis, Column, Table

_UNKNOWN = "Null in a module with unknown records."


def _count(name: str, meaning: str) -> Column:
    return Column(name, COUNT, meaning, is_required=True)


CODE = Table(
    "code",
    "module",
    (
        MODULE_ID,
        Column(
            "code_hash",
            COUNT,
            "A [hash](code.md#hashes) of its definitions; null if it has none, or unknown records.",
        ),
        _count("blocks", "Basic blocks."),
        _count("calls", "`call`, `invoke` and `callbr` instructions."),
        _count("recursive_functions", "Functions that are `recursive`."),
    ),
)

FUNCTIONS = Table(
    "functions",
    "function with a body",
    (
        MODULE_ID,
        Column("function_id", ID, "Its place among the module's global values.", is_required=True),
        Column("name", TEXT, "As in the IR, so mangled."),
        Column("linkage", LABEL, "LLVM's name, such as `linkonce_odr`.", is_required=True),
        Column("file", TEXT, "Its source file; null without debug info."),
        Column("line", COUNT, "Its line."),
        _count("blocks", "Basic blocks."),
        _count("instructions", "Instructions, without debug intrinsics and records."),
        _count("loads", "`load` instructions."),
        _count("stores", "`store` instructions."),
        _count("calls", "`call`, `invoke` and `callbr` instructions, those of intrinsics too."),
        _count("tagged_accesses", "Loads and stores that have a `!tbaa` tag."),
        Column("body_hash", COUNT, f"A [hash](code.md#hashes) of its code. {_UNKNOWN}"),
        Column(
            "recursive",
            BOOL,
            "Whether it lies on a cycle of direct calls within its module.",
            is_required=True,
        ),
    ),
)

OPCODES = Table(
    "opcodes",
    "module and opcode",
    (
        MODULE_ID,
        Column("opcode", LABEL, "LLVM's name, such as `fadd` or `zext`.", is_required=True),
        _count("count", "Instructions, without debug intrinsics."),
    ),
)

CALLS = Table(
    "calls",
    "function, and function that it calls directly, other than an intrinsic",
    (
        MODULE_ID,
        Column("src", ID, "The caller's `function_id`.", is_required=True),
        Column("dst", ID, "The callee's; null unless it has a body in this module."),
        Column("callee", TEXT, "The callee's name where `dst` is null."),
        _count("count", "How many instructions make this call."),
    ),
    is_graph=True,
)

ANALYSIS = Analysis("code", version=1, tables=(CODE, FUNCTIONS, OPCODES, CALLS))

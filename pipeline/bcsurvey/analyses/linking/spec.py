"""What each module says of the things that it shares, and the faults of a link."""

import pyarrow as pa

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

SIGNATURES = Table(
    "link_signatures",
    "module, symbol and type that the module gives it",
    (
        MODULE_ID,
        Column("name_hash", COUNT, "As in `symbols`.", is_required=True),
        Column(
            "role",
            LABEL,
            "`defined`, `defined weakly`, `declared`, `called` (unprototyped), `cast` (called as"
            " another type) or only `named`.",
            is_required=True,
        ),
        Column(
            "signature",
            LABEL,
            "The IR type with what counts for the ABI; of a variable, its size and then its type.",
            is_required=True,
        ),
        Column("signature_hash", COUNT, "A hash of it.", is_required=True),
        Column("file", LABEL, "Where it is defined, declared or else first used."),
        Column("line", ID, "Its line."),
        Column("users", pa.list_(LABEL), "Functions that use it: 8 at most, or 1 in C++."),
        Column("has_subprogram", BOOL, "Whether a call needs a location.", is_required=True),
        Column("lacks_location", BOOL, "Whether these calls have none.", is_required=True),
    ),
)

INLINE_FUNCTIONS = Table(
    "link_inline_functions",
    "body of a `linkonce_odr` or `weak_odr` function, or vtable",
    (
        MODULE_ID,
        Column("name_hash", COUNT, "As in `symbols`.", is_required=True),
        Column("place_hash", COUNT, "Of its file's base name and its line."),
        Column(
            "outline_hash",
            COUNT,
            "Of its arithmetic, stores and calls; a vtable's size.",
            is_required=True,
        ),
        Column(
            "constants_hash",
            COUNT,
            "Of the numbers in those; a vtable's functions.",
            is_required=True,
        ),
        Column("optnone", BOOL, "Whether it is known not to be optimised.", is_required=True),
        Column("has_branches", BOOL, "Whether it has several blocks.", is_required=True),
    ),
)

LAYOUTS = Table(
    "link_layouts",
    "module, C++ type with linkage, and kind of evidence",
    (
        MODULE_ID,
        Column("evidence", LABEL, "`debug info` or `IR`.", is_required=True),
        Column("name", LABEL, "With its scopes.", is_required=True),
        Column("name_hash", COUNT, "What makes it one type in all modules.", is_required=True),
        Column("layout", LABEL, "Its size, then a line for each member.", is_required=True),
        Column("layout_hash", COUNT, "Its structural hash.", is_required=True),
        Column("file", LABEL, "Where it is defined."),
        Column("line", ID, "Its line."),
    ),
)

SETTINGS = Table(
    "link_settings",
    "module flag, data layout, or use of type tests",
    (
        MODULE_ID,
        Column("kind", LABEL, "`flag`, `data layout` or `type tests`.", is_required=True),
        Column("name", LABEL, "A flag's key."),
        Column("behavior", ID, "A flag's, by LLVM's number: 1 is `Error`."),
        Column("value", LABEL, "A flag's value, or the data layout."),
    ),
)

TYPE_MISMATCH = FindingCode(
    "link-type-mismatch",
    "error",
    "Modules of one link give a variable or a function different types, sizes, ABI attributes or"
    " calling conventions. It is a warning where the machine code may still agree, and a note where"
    " a function is only named.",
    "Declare it once, in a header that its definition also includes.",
)
ODR_VIOLATION = FindingCode(
    "link-odr-violation",
    "error",
    "Modules of one link define a C++ class, enum, vtable or inline function differently. The link"
    " keeps one of them for all. It is a warning where the evidence is weaker than debug info.",
    "If they are two things, rename one or put it in an unnamed namespace. If they are one, build"
    " the modules with the same macros and options.",
)
FLAG_CONFLICT = FindingCode(
    "link-flag-conflict",
    "error",
    "Modules of one link have module flags that LLVM refuses to merge, such as two values of"
    " `wchar_size`, or only some are split LTO units.",
    "Build the modules with the same options.",
)
LAYOUT_CONFLICT = FindingCode(
    "link-data-layout",
    "error",
    "Modules of one link have data layouts that size or align types differently. The link keeps one"
    " layout, which moves the members of the others' structs.",
    "Generate every module with the target's data layout.",
)
CALL_WITHOUT_LOCATION = FindingCode(
    "link-call-without-location",
    "error",
    "A function with debug info calls, without a location, one that has debug info in another"
    " module. Each module is valid, and the linked one is not.",
    "Make the front end give the call a location, or strip the caller with `opt --strip-debug`.",
)

ANALYSIS = Analysis(
    "linking",
    version=1,
    tables=(SIGNATURES, INLINE_FUNCTIONS, LAYOUTS, SETTINGS),
    findings=(TYPE_MISMATCH, ODR_VIOLATION, FLAG_CONFLICT, LAYOUT_CONFLICT, CALL_WITHOUT_LOCATION),
    needs=("programs", "tbaa-conflicts"),
)

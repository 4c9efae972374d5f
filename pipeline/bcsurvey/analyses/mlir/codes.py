"""The kinds of finding of the MLIR forecast."""

from bcsurvey.schema import FindingCode

_BOTH = ("mlir-22", "mlir-19")
_FIX = "`bcsurvey fix --for mlir-22` or `mlir-19`"
_SET_APART = (
    "Where the message names no cure, keep that function or variable out of MLIR:"
    " `llvm-extract --delete --func=NAME`, or `--glob=NAME`."
)
_SMALLER = (
    "Compile without `-fstandalone-debug`, or import with `--drop-di-composite-type-elements`,"
    " which drops every member."
)

SIZE_AWARE_TBAA = FindingCode(
    "mlir-size-aware-tbaa",
    "error",
    "MLIR refuses the whole module because its TBAA is in the size-aware format.",
    f"Run {_FIX}, or `bcsurvey convert-tbaa --to struct-path`; or compile without"
    " `-new-struct-path-tbaa`.",
    fixed_by=_BOTH,
    has_one_cure=True,
)
UNSUPPORTED_TBAA = FindingCode(
    "mlir-unsupported-tbaa",
    "error",
    "MLIR refuses a TBAA root that refers to itself, and MLIR 19 cannot export a nameless one.",
    f"Run {_FIX}; or give the root a name and no other operand; or compile with"
    " `-fno-strict-aliasing`.",
    fixed_by=_BOTH,
)
ASSIGNMENT_TRACKING = FindingCode(
    "mlir-assignment-tracking",
    "error",
    "MLIR 19 refuses the whole module because it has `llvm.dbg.assign`, which MLIR 22 drops.",
    "Run `bcsurvey fix --for mlir-19`, or compile with"
    " `-Xclang -fexperimental-assignment-tracking=disabled`.",
    fixed_by=("mlir-19",),
)
DISPLACED_LANDING_PAD = FindingCode(
    "mlir-displaced-landing-pad",
    "error",
    "MLIR 19 moves a debug value ahead of a landing pad, and then rejects its own import.",
    "Run `bcsurvey fix --for mlir-19`, use MLIR 22, or compile with `-gline-tables-only`.",
    fixed_by=("mlir-19",),
)
WIDE_SWITCH = FindingCode(
    "mlir-wide-switch",
    "error",
    "MLIR cannot carry the cases of a `switch` on over 64 bits.",
    "Run `opt -passes=lower-switch` first.",
)
MISSING_FIELD = FindingCode(
    "mlir-missing-field",
    "error",
    "An attribute lacks a field that MLIR takes for granted, so printing the import crashes.",
    f"Run {_FIX}; or compile with `-gline-tables-only`; or make the front end fill the field: a"
    " global's file and type, or the name of a string type, which flang leaves out.",
    fixed_by=_BOTH,
)
UNBREAKABLE_CYCLE = FindingCode(
    "mlir-unbreakable-cycle",
    "error",
    "No node on a debug-info cycle can carry a recursion id, so the importer overflows its stack.",
    f"Run {_FIX}, or make the front end close the cycle through a composite type.",
    fixed_by=_BOTH,
)
TOO_DEEP = FindingCode(
    "mlir-too-deep",
    "error",
    "A chain of debug info is so long that the import overflows the usual 8 MB stack.",
    f"Run {_FIX}; or raise the limit with `ulimit -s`; or import with"
    " `--drop-di-composite-type-elements`.",
    fixed_by=_BOTH,
)
OVER_BUDGET = FindingCode(
    "mlir-over-budget",
    "error",
    "Types that refer to each other make the import take more steps than the budget allows.",
    f"Run {_FIX}. {_SMALLER} For exact figures, raise `budget` under `[mlir]`.",
    fixed_by=_BOTH,
)
STATIC_MEMBER = FindingCode(
    "mlir-static-member",
    "error",
    "A static member loses its flag on import, so the export fails with `invalid tag`.",
    f"Run {_FIX}; or compile with `-gdwarf-4`, which gives static members another tag; or"
    " import with `--drop-di-composite-type-elements`, which drops every member.",
    fixed_by=_BOTH,
    has_one_cure=True,
)
UNRESOLVED_CYCLE = FindingCode(
    "mlir-unresolved-cycle",
    "error",
    "A cycle, as through a variant part, has no distinct node on export, which then fails.",
    f"Run {_FIX}; or import with `--drop-di-composite-type-elements`; or close the cycle"
    " through a struct.",
    fixed_by=_BOTH,
)
INVALID_ATTRIBUTE = FindingCode(
    "mlir-invalid-attribute",
    "error",
    "The import writes an attribute that MLIR cannot read back or LLVM rejects, so export fails.",
    f"Run {_FIX}, or compile with `-gline-tables-only`.",
    fixed_by=_BOTH,
)
TYPE_COPIES = FindingCode(
    "mlir-type-copies",
    "warning",
    "The import makes many copies of a type, and the export never merges them.",
    _SMALLER,
)
WRONG_VALUES = FindingCode(
    "mlir-wrong-values",
    "warning",
    "After the round trip a debugger shows wrong values, as for bit-fields, with no warning.",
    "No flag avoids it. Do not trust the debugger on these types, or keep the module out of MLIR.",
)
DROPPED_RECORDS = FindingCode(
    "mlir-dropped-records",
    "note",
    "Debug records directly before a call of an intrinsic are dropped, with no warning.",
    "Import with `--convert-debug-rec-to-intrinsics`. That refuses `#dbg_assign`, so compile"
    " optimised code with `-Xclang -fexperimental-assignment-tracking=disabled`.",
    has_one_cure=True,
)
DEBUG_INFO_STRIPPED = FindingCode(
    "mlir-debug-info-stripped",
    "warning",
    "LLVM strips the module's debug info as it reads it, so none reaches MLIR.",
    "Make the front end write valid debug info and the module flag `Debug Info Version` 3.",
)
NEWER_PRODUCER = FindingCode(
    "mlir-newer-producer",
    "error",
    "A later LLVM than the profile's wrote the module. It is an error if that MLIR cannot read it.",
    "Choose the profile, and the MLIR, of the release that wrote the module.",
)

MODULE_REFUSED = FindingCode(
    "mlir-module-refused",
    "error",
    "LLVM refuses to load the module, so it never reaches MLIR.",
    "See the module's finding `llvm-refuses-module`.",
)
DATA_LAYOUT = FindingCode(
    "mlir-data-layout",
    "error",
    "The import crashes on a data layout with a float of other than 16, 32, 64, 80 or 128 bits.",
    "Give the layout without that entry to `opt --data-layout=`.",
)
BRANCH_WEIGHTS = FindingCode(
    "mlir-branch-weights",
    "error",
    "MLIR 22 refuses branch weights that LLVM accepts.",
    "Run `bcsurvey fix --for mlir-22`.",
    fixed_by=("mlir-22",),
)
ACCESS_GROUP = FindingCode(
    "mlir-access-group",
    "error",
    "MLIR refuses an access group that is not an empty distinct node.",
    f"Run {_FIX}.",
    fixed_by=_BOTH,
)
NAMED_ALIAS_SCOPE = FindingCode(
    "mlir-named-alias-scope",
    "error",
    "MLIR 19 refuses an alias scope or domain that a string identifies.",
    "Use MLIR 22.",
)
NAMELESS_SYMBOL = FindingCode(
    "mlir-nameless-symbol",
    "error",
    "MLIR refers to symbols by name. AddressSanitizer, for one, makes some that have none.",
    f"Run {_FIX}, or `opt -passes=name-anon-globals`.",
    fixed_by=_BOTH,
)
STRUCT_NAME = FindingCode(
    "mlir-struct-name",
    "error",
    "MLIR 19 cannot read back the name of a struct that has a quote or a backslash in it.",
    "Use MLIR 22.",
    has_one_cure=True,
)
CONSTRUCTOR = FindingCode(
    "mlir-constructor-list",
    "error",
    "MLIR refuses an entry of `llvm.global_ctors` or `llvm.global_dtors`.",
    "Where the message names no cure, list a function that the module defines.",
)
UNSUPPORTED_CONSTANT = FindingCode(
    "mlir-unsupported-constant", "error", "MLIR cannot carry a constant or variable.", _SET_APART
)
UNSUPPORTED_INSTRUCTION = FindingCode(
    "mlir-unsupported-instruction", "error", "MLIR cannot convert an instruction.", _SET_APART
)
UNLISTED_INTRINSIC = FindingCode(
    "mlir-unlisted-intrinsic",
    "error",
    "MLIR 19 imports only the intrinsics that it has an operation for.",
    "Use MLIR 22. For `llvm.objectsize`, run `opt -passes=lower-constant-intrinsics`, which"
    " skips functions compiled with `-O0`.",
)
METADATA_ARGUMENT = FindingCode(
    "mlir-metadata-argument",
    "error",
    "MLIR cannot pass metadata to an intrinsic that it has no operation for.",
    "For `llvm.experimental.constrained.*`, compile without `-ffp-model=strict`, `-frounding-math`"
    " and `FENV_ACCESS`. For type tests, without `-fsanitize=cfi` and `-fwhole-program-vtables`.",
)
CHANGED_CASE = FindingCode(
    "mlir-changed-switch",
    "warning",
    "The round trip changes a case of a `switch` on over 64 bits, and so what the program does.",
    "Run `opt -passes=lower-switch` first.",
)
MERGED_TBAA_ROOTS = FindingCode(
    "mlir-merged-tbaa-roots",
    "warning",
    "MLIR 22 merges all nameless TBAA roots, so accesses that may alias are taken not to.",
    "Run `bcsurvey fix --for mlir-22`, or give each root a name of its own.",
    fixed_by=("mlir-22",),
)
DROPPED_BUNDLE = FindingCode(
    "mlir-dropped-bundle",
    "warning",
    "The import drops the operand bundles of calls, and with them checks such as KCFI's.",
    "Compile without what adds the bundle, such as `-fsanitize=kcfi`, or keep the function out of"
    " MLIR with `llvm-extract --delete --func=NAME`.",
)
DROPPED_CONVENTION = FindingCode(
    "mlir-dropped-convention",
    "warning",
    "After the round trip arguments are passed in another way, which other modules do not expect.",
    "Keep the function and its callers out of MLIR with `llvm-extract --delete --func=NAME`.",
)
DROPPED_PROPERTY = FindingCode(
    "mlir-dropped-property",
    "warning",
    "The import drops something that linking or running the module depends on.",
    "MLIR 22 keeps aliases, ifuncs and module-level assembly. No release keeps the rest.",
)

CODES = tuple(value for value in list(globals().values()) if isinstance(value, FindingCode))

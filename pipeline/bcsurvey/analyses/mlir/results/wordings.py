"""The finding of each problem. Braces name the columns that `findings.py` fills in."""

from typing import NamedTuple

from bcsurvey.analyses.mlir import codes
from bcsurvey.analyses.mlir.rules.problems import Problem
from bcsurvey.schema import FindingCode


class Wording(NamedTuple):
    code: FindingCode
    subject: str
    text: str  # Of a failure, what it fails on. Otherwise a whole clause.
    cure: str = ""  # One that the code's remedy does not name.


def _in(code: FindingCode, subject: str, cure: str = "") -> Wording:
    """For something that a function or variable holds."""
    return Wording(code, subject, f"{subject} in {{name}}{{others}}", cure)


def _dropped(subject: str, harm: str) -> Wording:
    text = f"the {subject} of {{name}} is dropped{{others}}, so {harm}"
    return Wording(codes.DROPPED_PROPERTY, subject, text)


_INSTRUCTION, _CONSTANT = codes.UNSUPPORTED_INSTRUCTION, codes.UNSUPPORTED_CONSTANT
_NEWER = "Use MLIR 22."
_REFUSED = Wording(codes.MODULE_REFUSED, "invalid module", "a module that LLVM itself refuses")

WORDINGS = {
    Problem.REFUSED_BY_LLVM: _REFUSED,
    Problem.ABORTS_LLVM: _REFUSED,
    Problem.UNREADABLE_BITCODE: Wording(
        codes.NEWER_PRODUCER, "{detail}", "attributes or debug info as {detail} writes them"
    ),
    Problem.NEWER_PRODUCER: Wording(
        codes.NEWER_PRODUCER, "{detail}", "the module was written by {detail}"
    ),
    Problem.WRONG_VERSION: Wording(
        codes.DEBUG_INFO_STRIPPED,
        "Debug Info Version",
        "LLVM strips the debug info, whose version is missing or not 3",
    ),
    Problem.STRIPPED_BY_LLVM: Wording(
        codes.DEBUG_INFO_STRIPPED, "invalid debug info", "LLVM strips the invalid debug info"
    ),
    Problem.INVALID_DEBUG_INFO: Wording(
        codes.DEBUG_INFO_STRIPPED,
        "{name}",
        "LLVM strips the debug info, since a field of {name} holds the wrong kind of node",
    ),
    Problem.LAYOUT_FLOAT: Wording(
        codes.DATA_LAYOUT, "float of an unknown width", "a float in the data layout {detail}"
    ),
    Problem.ASSIGNMENT_TRACKING: Wording(
        codes.ASSIGNMENT_TRACKING, "assignment tracking", "`llvm.dbg.assign` in {name}{others}"
    ),
    Problem.DISPLACED_LANDING_PAD: Wording(
        codes.DISPLACED_LANDING_PAD,
        "debug value in a landing pad",
        "a debug value that it has put ahead of a landing pad in {name}{others}",
    ),
    Problem.UNBREAKABLE_CYCLE: Wording(
        codes.UNBREAKABLE_CYCLE, "{name}", "a cycle through {name} that it never leaves{cycle}"
    ),
    Problem.TOO_DEEP: Wording(codes.TOO_DEEP, "{name}", "a chain of {figure} nodes from {name}"),
    Problem.MISSING_FIELD: Wording(
        codes.MISSING_FIELD, "{name}", "{name}, a {kind} that lacks or loses a field"
    ),
    Problem.OVER_BUDGET: Wording(
        codes.OVER_BUDGET,
        "{name}",
        "the import takes over {figure} steps, going round {name}{cycle}",
    ),
    Problem.STATIC_MEMBER: Wording(codes.STATIC_MEMBER, "{name}", "the static member {name}"),
    Problem.UNRESOLVED_CYCLE: Wording(
        codes.UNRESOLVED_CYCLE, "{name}", "a cycle through {name}{cycle}"
    ),
    Problem.UNBOUND_SELF_REFERENCE: Wording(
        codes.INVALID_ATTRIBUTE, "{name}", "a self reference to {name} outside of it"
    ),
    Problem.UNREADABLE_SCOPE: Wording(
        codes.INVALID_ATTRIBUTE, "{name}", "the type that is the scope of {name}"
    ),
    Problem.AMBIGUOUS_LIST: Wording(
        codes.INVALID_ATTRIBUTE, "{name}", "{name}, where a field follows a list"
    ),
    Problem.EMPTY_VECTOR: Wording(
        codes.INVALID_ATTRIBUTE, "{name}", "{name}, a vector that has lost its length"
    ),
    Problem.UNKNOWN_ENCODING: Wording(
        codes.INVALID_ATTRIBUTE, "{name}", "the type {name}, whose DWARF encoding has no name"
    ),
    Problem.TYPE_COPIES: Wording(
        codes.TYPE_COPIES, "{name}", "the import makes {figure} copies of {name}{cycle}"
    ),
    Problem.SIZE_AWARE_TBAA: _in(codes.SIZE_AWARE_TBAA, "size-aware TBAA"),
    Problem.UNSUPPORTED_TBAA: Wording(
        codes.UNSUPPORTED_TBAA,
        "self-referencing or nameless TBAA node",
        "a TBAA node that refers to itself or has no name, in {name}",
    ),
    Problem.NAMELESS_TBAA_ROOT: Wording(
        codes.UNSUPPORTED_TBAA, "nameless root", "a TBAA root without a name, in {name}"
    ),
    Problem.ZERO_WEIGHTS: _in(codes.BRANCH_WEIGHTS, "weights that are all zero"),
    Problem.WEIGHT_COUNT: _in(codes.BRANCH_WEIGHTS, "an `invoke` with one weight"),
    Problem.ACCESS_GROUP: _in(codes.ACCESS_GROUP, "an access group that is not `distinct !{{}}`"),
    Problem.NAMED_ALIAS_SCOPE: _in(codes.NAMED_ALIAS_SCOPE, "an alias scope with a string as id"),
    Problem.NAMELESS_SYMBOL: Wording(
        codes.NAMELESS_SYMBOL, "nameless symbol", "a symbol without a name"
    ),
    Problem.NAMELESS_SYMBOLS: Wording(
        codes.NAMELESS_SYMBOL, "nameless symbol", "{figure} symbols without a name"
    ),
    Problem.NAMELESS_ADDRESS: Wording(
        codes.NAMELESS_SYMBOL, "nameless symbol", "the address of a nameless function in {name}"
    ),
    Problem.UNNAMED_THREAD_LOCAL: Wording(
        _CONSTANT, "thread-local with `unnamed_addr`", "the thread-local variable {name}", _NEWER
    ),
    Problem.STRUCT_NAME: Wording(codes.STRUCT_NAME, "{detail}", "the struct {detail} in {name}"),
    Problem.CONSTRUCTOR_ENTRY: _in(codes.CONSTRUCTOR, "an entry that is no function"),
    Problem.CONSTRUCTOR_DATA: Wording(
        codes.CONSTRUCTOR,
        "an entry with data",
        "{name}, which is empty or has an entry with data",
        _NEWER,
    ),
    Problem.UNDEFINED_CONSTRUCTOR: _in(codes.CONSTRUCTOR, "a function that is only declared"),
    Problem.ALIAS_USE: _in(_CONSTANT, "a use of an alias or ifunc", _NEWER),
    Problem.BLOCK_ADDRESS: _in(_CONSTANT, "`blockaddress`", _NEWER),
    Problem.DEAD_BLOCK_ADDRESS: _in(
        _CONSTANT, "the address of an unreachable block", "Run `opt -passes=unreachableblockelim`."
    ),
    Problem.LANDING_PAD_ADDRESS: _in(
        _CONSTANT, "the address of a landing pad", "Compile with `-fno-sanitize-coverage=pc-table`."
    ),
    Problem.DSO_LOCAL_EQUIVALENT: _in(_CONSTANT, "`dso_local_equivalent`", _NEWER),
    Problem.NO_CFI: _in(_CONSTANT, "`no_cfi`"),
    Problem.PTRAUTH: _in(_CONSTANT, "`ptrauth`"),
    Problem.PPC_FP128: _in(
        _CONSTANT, "a `ppc_fp128` constant", "Compile with `-mabi=ieeelongdouble`."
    ),
    Problem.SELF_POINTER: _in(_CONSTANT, "a use of a variable that leads to itself", _NEWER),
    Problem.SCALABLE_SHUFFLE: _in(_INSTRUCTION, "a splat or shuffle of a scalable vector", _NEWER),
    Problem.CALLBR: _in(_INSTRUCTION, "`callbr`"),
    Problem.EXCEPTION_PAD: _in(
        _INSTRUCTION, "a Windows or WebAssembly exception pad", "Compile with `-fno-exceptions`."
    ),
    Problem.INDIRECTBR: _in(_INSTRUCTION, "`indirectbr`", _NEWER),
    Problem.PTRTOADDR: _in(_INSTRUCTION, "`ptrtoaddr`"),
    Problem.VA_ARG: _in(_INSTRUCTION, "`va_arg`", _NEWER),
    Problem.INLINE_ASM: _in(_INSTRUCTION, "inline assembly", _NEWER),
    Problem.INVOKED_ASM: _in(_INSTRUCTION, "an `invoke` of inline assembly"),
    Problem.INVOKE_WITH_PHI: _in(
        _INSTRUCTION, "an `invoke` whose successor has a phi", "Run `opt -passes=reg2mem`."
    ),
    Problem.CATCH_EXPRESSION: _in(_INSTRUCTION, "a `catch` of what is neither null nor a global"),
    Problem.EMPTY_FILTER: _in(_INSTRUCTION, "an empty exception filter", _NEWER),
    Problem.ATOMIC_WIDTH: _in(_INSTRUCTION, "an `atomicrmw` that is not of 8, 16, 32 or 64 bits"),
    Problem.ATOMIC_VECTOR_ACCESS: _in(_INSTRUCTION, "an atomic load or store of a vector"),
    Problem.ATOMIC_VECTOR_UPDATE: _in(_INSTRUCTION, "an `atomicrmw` of a vector", _NEWER),
    Problem.WIDE_SWITCH: Wording(
        codes.WIDE_SWITCH, "wide switch case", "a `switch` case of over 64 bits in {name}{others}"
    ),
    Problem.MERGED_CASES: Wording(
        codes.WIDE_SWITCH, "wide switch case", "`switch` cases that it has made equal in {name}"
    ),
    Problem.UNLISTED_INTRINSIC: _in(codes.UNLISTED_INTRINSIC, "{intrinsic}"),
    Problem.METADATA_ARGUMENT: _in(codes.METADATA_ARGUMENT, "{intrinsic}"),
    Problem.INVOKED_INTRINSIC: _in(_INSTRUCTION, "an `invoke` of {intrinsic}"),
    Problem.STATEPOINT: _in(_INSTRUCTION, "{intrinsic}"),
    Problem.NEEDED_BUNDLE: _in(_INSTRUCTION, "{intrinsic}"),
    Problem.CHANGED_CASE: Wording(
        codes.CHANGED_CASE,
        "wide switch case",
        "a `switch` case in {name}{others} silently becomes 18446744073709551615",
    ),
    Problem.MERGED_TBAA_ROOTS: Wording(
        codes.MERGED_TBAA_ROOTS,
        "nameless roots",
        "{figure} nameless TBAA roots, one of them in {name}, are merged, which can miscompile",
    ),
    Problem.DROPPED_BUNDLE: Wording(
        codes.DROPPED_BUNDLE,
        "{detail}",
        'the operand bundle "{detail}" is dropped from a call in {name}{others}',
    ),
    Problem.DROPPED_CONVENTION: Wording(
        codes.DROPPED_CONVENTION,
        "calling convention",
        "the calling convention of {name}, or of a call in it, becomes C{others}",
    ),
    Problem.DROPPED_ABI_ATTRIBUTE: Wording(
        codes.DROPPED_CONVENTION,
        "argument attribute",
        "an attribute that says how an argument is passed is dropped in {name}{others}",
    ),
    Problem.DROPPED_ALIAS: _dropped("alias or ifunc definition", "other modules cannot link to it"),
    Problem.DROPPED_MODULE_ASM: Wording(
        codes.DROPPED_PROPERTY, "module assembly", "the module-level assembly is dropped"
    ),
    Problem.DROPPED_DLL_STORAGE: _dropped("DLL storage", "it is no longer exported or imported"),
    Problem.DROPPED_EXTERNAL_INITIALIZATION: _dropped(
        "`externally_initialized`", "its initialiser may be taken for its value"
    ),
    Problem.DROPPED_CODE_MODEL: _dropped("code model", "it may lie out of reach"),
    Problem.DROPPED_PREFIX: _dropped("prefix or prologue data", "what reads it finds other bytes"),
}

WRONG_VALUES = Wording(
    codes.WRONG_VALUES,
    "{kind} {field}",
    "a debugger will show wrong values: `{field}` is lost on {figure} of the {kind}s{example}",
)
DROPPED_RECORDS = Wording(
    codes.DROPPED_RECORDS,
    "records before an intrinsic",
    "debug records before an intrinsic are dropped, {figure} in all{example}",
)

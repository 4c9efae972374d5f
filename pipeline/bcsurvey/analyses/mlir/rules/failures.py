"""Which problems stop each release of MLIR, and which change the program."""

from bcsurvey.analyses.mlir.rules.problems import Failure, Problem, Stage


def _at(stage: Stage, errors: dict[Problem, str | None]) -> dict[Problem, Failure]:
    return {problem: Failure(stage, error) for problem, error in errors.items()}


_INSTRUCTION, _CONSTANT = "unhandled instruction", "unhandled constant"
_LANDING_PAD = "first operation in unwind destination should be a llvm.landingpad operation"

ANY_IMPORTER = {
    Problem.REFUSED_BY_LLVM: Failure(Stage.LOADING, ""),
    Problem.ABORTS_LLVM: Failure(Stage.LOADING, None),
    Problem.UNBREAKABLE_CYCLE: Failure(Stage.PRINTING, None),
    Problem.OVER_BUDGET: Failure(Stage.BUDGET, ""),
    Problem.UNBOUND_SELF_REFERENCE: Failure(Stage.EXPORT, None),
}

_BOTH = {
    **ANY_IMPORTER,
    **_at(
        Stage.METADATA,
        {
            Problem.LAYOUT_FLOAT: None,
            Problem.SIZE_AWARE_TBAA: "unsupported TBAA node format",
            Problem.UNSUPPORTED_TBAA: "has cycle in TBAA graph",
            Problem.ACCESS_GROUP: "unsupported access group node",
        },
    ),
    **_at(
        Stage.CONVERSION,
        {
            Problem.ASSIGNMENT_TRACKING: "unhandled intrinsic",
            Problem.CONSTRUCTOR_ENTRY: "unhandled global variable",
            Problem.NO_CFI: _CONSTANT,
            Problem.PTRAUTH: _CONSTANT,
            Problem.CALLBR: _INSTRUCTION,
            Problem.EXCEPTION_PAD: _INSTRUCTION,
            Problem.PTRTOADDR: _INSTRUCTION,
        },
    ),
    **_at(
        Stage.VERIFICATION,
        {
            Problem.NAMELESS_SYMBOLS: "redefinition of symbol named ''",
            Problem.UNDEFINED_CONSTRUCTOR: "does not have a definition",
            Problem.CATCH_EXPRESSION: "is not a known constant",
            Problem.ATOMIC_WIDTH: "expected LLVM IR integer type",
        },
    ),
    **_at(Stage.PRINTING, {Problem.TOO_DEEP: None, Problem.MISSING_FIELD: None}),
    **_at(
        Stage.PARSING,
        {
            Problem.UNREADABLE_SCOPE: "invalid kind of attribute specified",
            Problem.AMBIGUOUS_LIST: "expected attribute value",
            Problem.UNKNOWN_ENCODING: "expected valid keyword",
            Problem.NAMELESS_SYMBOL: "@ identifier expected to start with letter or '_'",
        },
    ),
    **_at(
        Stage.EXPORT,
        {
            Problem.STATIC_MEMBER: "invalid tag",
            Problem.UNRESOLVED_CYCLE: "All nodes should be resolved!",
            Problem.EMPTY_VECTOR: "invalid vector",
            Problem.MERGED_CASES: "Duplicate integer as switch case",
            Problem.INVOKED_INTRINSIC: None,
        },
    ),
}

FAILURES_22 = {
    **_BOTH,
    Problem.WIDE_SWITCH: Failure(Stage.PARSING, "integer value too large"),
    **_at(
        Stage.CONVERSION,
        {
            Problem.METADATA_ARGUMENT: "unhandled value",
            Problem.INVOKED_ASM: "invoke of inline assembly is not supported",
            Problem.DEAD_BLOCK_ADDRESS: "with address taken",
        },
    ),
    **_at(
        Stage.VERIFICATION,
        {
            Problem.NAMELESS_ADDRESS: "must reference a global defined by",
            Problem.LANDING_PAD_ADDRESS: _LANDING_PAD,
            Problem.ZERO_WEIGHTS: "branch weights cannot all be zero",
            Problem.WEIGHT_COUNT: "expects number of branch weights to match number of successors",
            Problem.ATOMIC_VECTOR_ACCESS: "for atomic access",
        },
    ),
    **_at(
        Stage.EXPORT,
        {
            Problem.PPC_FP128: "attribute and type have different float semantics",
            Problem.STATEPOINT: "call intrinsic signature",
            Problem.NEEDED_BUNDLE: 'must have exactly one "deopt" operand bundle',
        },
    ),
}

FAILURES_19 = {
    **_BOTH,
    Problem.UNREADABLE_BITCODE: Failure(Stage.LOADING, ""),
    Problem.ATOMIC_VECTOR_ACCESS: Failure(Stage.LOADING, "operand must have integer, pointer, or"),
    Problem.NAMED_ALIAS_SCOPE: Failure(Stage.METADATA, "unsupported alias"),
    Problem.STRUCT_NAME: Failure(Stage.PARSING, "in string literal"),
    Problem.UNNAMED_THREAD_LOCAL: Failure(Stage.PARSING, "expected valid '@'-identifier"),
    **_at(
        Stage.CONVERSION,
        {
            Problem.UNLISTED_INTRINSIC: "unhandled intrinsic",
            Problem.INLINE_ASM: "unhandled value",
            Problem.INVOKED_ASM: "unhandled value",
            Problem.CONSTRUCTOR_DATA: "unhandled global variable",
            Problem.ALIAS_USE: _CONSTANT,
            Problem.BLOCK_ADDRESS: _CONSTANT,
            Problem.DSO_LOCAL_EQUIVALENT: _CONSTANT,
            Problem.INDIRECTBR: _INSTRUCTION,
            Problem.VA_ARG: _INSTRUCTION,
            Problem.SELF_POINTER: None,
        },
    ),
    **_at(
        Stage.VERIFICATION,
        {
            Problem.DISPLACED_LANDING_PAD: _LANDING_PAD,
            Problem.SCALABLE_SHUFFLE: "",  # The message is that of whatever uses it.
            Problem.ATOMIC_VECTOR_UPDATE: "operand #1 must be floating point LLVM type",
        },
    ),
    **_at(
        Stage.EXPORT,
        {
            Problem.NAMELESS_TBAA_ROOT: None,
            Problem.INVOKE_WITH_PHI: "Incorrect number of arguments passed to called function!",
            Problem.EMPTY_FILTER: "Filter operand is not an array of constants!",
            Problem.PPC_FP128: "FloatAttr does not match expected type of the constant",
        },
    ),
}

_ONLY_19 = {Problem.DROPPED_ALIAS, Problem.DROPPED_MODULE_ASM}
_ALL_CHANGES = frozenset(problem for problem in Problem if problem >= Problem.CHANGED_CASE)
CHANGES_22 = _ALL_CHANGES - _ONLY_19
CHANGES_19 = _ALL_CHANGES - {Problem.MERGED_TBAA_ROOTS}  # It cannot export even one.

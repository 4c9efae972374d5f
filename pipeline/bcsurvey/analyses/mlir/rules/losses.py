"""Everything that can be lost on the way through MLIR, and what its loss does."""

from enum import IntEnum, auto
from typing import NamedTuple

from bcsurvey.analyses.mlir.rules.problems import Effect, Problem
from bcsurvey.bitcode.dwarf import Flag
from bcsurvey.bitcode.kinds import Field, Kind

WHOLE_NODE = "whole node"


class Loss(NamedTuple):
    """A line of the ledger. Attachments and named metadata bring their own name as `field`."""

    effect: Effect
    kind: str
    field: str | None


class Lost(IntEnum):
    """The first rows of every profile's list of losses: those that are no field of a node."""

    NOTHING = 0
    BEFORE_INTRINSIC = auto()
    ASSIGNMENT = auto()
    DECLARE_VALUE = auto()
    ARGUMENT_LIST = auto()
    NO_VALUE = auto()
    NO_VARIABLE = auto()  # The last cause for which a record is dropped.
    UNLISTED_GLOBAL = auto()
    UNATTACHED_GLOBAL = auto()
    EXTRA_EXPRESSION = auto()
    STRIPPED = auto()
    NAMED_METADATA = auto()
    OPTIMISATION_ATTACHMENT = auto()
    CFI_ATTACHMENT = auto()
    OTHER_ATTACHMENT = auto()
    MODULE_FLAG = auto()
    LAYOUT_ENTRY = auto()
    TRIPLE = auto()
    TLS_MODEL = auto()
    PARAMETER_ATTRIBUTES = auto()
    CALL_ATTRIBUTES = auto()
    ASSUMPTION = auto()


_MISSING = Effect.MISSING_VARIABLES
GENERAL_LOSSES = {
    Lost.NOTHING: Loss(Effect.COSMETIC, "", ""),
    Lost.BEFORE_INTRINSIC: Loss(_MISSING, "debug record", "before an intrinsic"),
    Lost.ASSIGNMENT: Loss(_MISSING, "debug record", "dbg_assign"),
    Lost.DECLARE_VALUE: Loss(_MISSING, "debug record", "dbg_declare_value"),
    Lost.ARGUMENT_LIST: Loss(_MISSING, "debug record", "argument list"),
    Lost.NO_VALUE: Loss(_MISSING, "debug record", "no value"),
    Lost.NO_VARIABLE: Loss(_MISSING, "debug record", "variable lost"),
    Lost.UNLISTED_GLOBAL: Loss(_MISSING, "DIGlobalVariable", "place in the unit's globals"),
    Lost.UNATTACHED_GLOBAL: Loss(_MISSING, "DICompileUnit", "globals"),
    Lost.EXTRA_EXPRESSION: Loss(_MISSING, "attachment", "dbg"),
    Lost.STRIPPED: Loss(_MISSING, "debug info", "stripped by LLVM"),
    Lost.NAMED_METADATA: Loss(Effect.COSMETIC, "named metadata", None),
    Lost.OPTIMISATION_ATTACHMENT: Loss(Effect.LOST_OPTIMISATION, "attachment", None),
    Lost.CFI_ATTACHMENT: Loss(Effect.LOST_CFI, "attachment", None),
    Lost.OTHER_ATTACHMENT: Loss(Effect.COSMETIC, "attachment", None),
    Lost.MODULE_FLAG: Loss(Effect.COSMETIC, "module flag", None),
    Lost.LAYOUT_ENTRY: Loss(Effect.LOST_OPTIMISATION, "module", "data layout entry"),
    Lost.TRIPLE: Loss(Effect.COSMETIC, "module", "target triple"),
    Lost.TLS_MODEL: Loss(Effect.LOST_OPTIMISATION, "symbol", "TLS model"),
    Lost.PARAMETER_ATTRIBUTES: Loss(Effect.LOST_OPTIMISATION, "symbol", "parameter attributes"),
    Lost.CALL_ATTRIBUTES: Loss(Effect.LOST_OPTIMISATION, "call", "attributes"),
    Lost.ASSUMPTION: Loss(Effect.LOST_OPTIMISATION, "call", "bundle of llvm.assume"),
}

CHANGED_FIELDS = {
    Problem.CHANGED_CASE: ("switch", "case"),
    Problem.MERGED_TBAA_ROOTS: ("TBAA root", "identity"),
    Problem.DROPPED_BUNDLE: ("call", "operand bundle"),
    Problem.DROPPED_CONVENTION: ("function or call", "calling convention"),
    Problem.DROPPED_ABI_ATTRIBUTE: ("function or call", "ABI attributes"),
    Problem.DROPPED_ALIAS: ("symbol", "alias or ifunc"),
    Problem.DROPPED_MODULE_ASM: ("module", "assembly"),
    Problem.DROPPED_DLL_STORAGE: ("symbol", "DLL storage"),
    Problem.DROPPED_EXTERNAL_INITIALIZATION: ("symbol", "externally_initialized"),
    Problem.DROPPED_CODE_MODEL: ("symbol", "code model"),
    Problem.DROPPED_PREFIX: ("symbol", "prefix or prologue data"),
}
"""The kind and field under which the ledger has each change of behaviour."""

_OPTIMISATION_FACTS = (
    "absolute_symbol align alloc_token associated callback callees callsite captures"
    " dereferenceable dereferenceable_or_null fpmath invariant.group irr_loop make.implicit"
    " memprof mmra noalias.addrspace nofree nonnull noundef range section_prefix tbaa.struct"
    " unpredictable"
)
_CFI_DATA = "callee_type func_sanitize kcfi_type type vcall_visibility"
ATTACHMENT_LOSSES = {
    **dict.fromkeys(_OPTIMISATION_FACTS.split(), Lost.OPTIMISATION_ATTACHMENT),
    **dict.fromkeys(_CFI_DATA.split(), Lost.CFI_ATTACHMENT),
}

TELLING_FLAGS = {
    Flag.VIRTUAL: "flags: virtual base",  # Its offset is then read as that of a plain base.
    Flag.STATIC_MEMBER: "flags: static member",  # It is then shown as a member at offset 0.
    Flag.BIT_FIELD: "flags: bit-field",
}
"""The flags of a derived type without which a debugger reads the wrong bits."""

FIELD_EFFECTS = {
    (Kind.COMPOSITE_TYPE, Field.ALLOCATED): Effect.WRONG_VALUES,
    (Kind.COMPOSITE_TYPE, Field.ASSOCIATED): Effect.WRONG_VALUES,
    (Kind.COMPOSITE_TYPE, Field.BIT_STRIDE): Effect.WRONG_VALUES,
    (Kind.COMPOSITE_TYPE, Field.DATA_LOCATION): Effect.WRONG_VALUES,
    (Kind.COMPOSITE_TYPE, Field.DISCRIMINATOR): Effect.WRONG_VALUES,
    (Kind.COMPOSITE_TYPE, Field.RANK): Effect.WRONG_VALUES,
    (Kind.COMPOSITE_TYPE, Field.SIZE): Effect.WRONG_VALUES,
    (Kind.DERIVED_TYPE, Field.OFFSET): Effect.WRONG_VALUES,
    (Kind.DERIVED_TYPE, Field.SIZE): Effect.WRONG_VALUES,
    (Kind.COMPILE_UNIT, Field.ENUMS): _MISSING,
    (Kind.COMPOSITE_TYPE, Field.ELEMENTS): _MISSING,
    (Kind.DERIVED_TYPE, Field.EXTRA_DATA): _MISSING,  # A constant's value, or a variant's tag.
    (Kind.LOCAL_VARIABLE, Field.TYPE): _MISSING,
    (Kind.SUBPROGRAM, Field.RETAINED_NODES): _MISSING,
}
"""The loss of any other field is cosmetic."""

NOT_LOST = {
    (Kind.COMPILE_UNIT, Field.GLOBALS),  # It is rebuilt; see `Lost.UNATTACHED_GLOBAL`.
    (Kind.FILE, Field.CHECKSUMKIND),  # It goes with the checksum.
}

DEFAULTS = {Field.CORO_SUSPEND_IDX: -1, Field.ENUM_KIND: 0xFFFF_FFFF, Field.SPLIT_DEBUG_INLINING: 1}
"""What the export writes for a lost number, where that is not 0."""

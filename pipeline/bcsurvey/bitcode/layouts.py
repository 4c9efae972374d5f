"""Which operand of each metadata record is which field: the one place that knows.

A layout is chosen by the flag bits in operand 0 and by the record's length, never by the
producer's version. The first that fits is taken, and operands past its end are ignored.
These follow `MetadataLoaderImpl::parseOneMetadata`.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.bitcode.kinds import Field, Kind
from bcsurvey.kernels import inlined


class Role(IntEnum):
    """How an operand is written. In a layout, the mark before the field's name."""

    SCALAR = 0
    SIGNED = 1  # `~`: the sign is in the low bit.
    REFERENCE = 2  # `*`: an id plus one, or zero for null.
    PLAIN_REFERENCE = 3  # `&`: an id.


class Layout(NamedTuple):
    kind: Kind
    fields: str  # `_` is unused. A last field that ends in `...` repeats.
    bits: tuple[int, int] = (0, 0)  # A mask for operand 0, and the value that it must select.
    lengths: tuple[int, int] = (1, 1 << 31)  # Both included.
    is_rebuilt: bool = False  # LLVM adds nodes and links as it reads one.

    @property
    def operands(self) -> list[tuple[Field | None, Role]]:
        words = self.fields.removesuffix("...").split()
        return [
            (_FIELDS.get(word.lstrip("~*&")), _ROLES.get(word[0], Role.SCALAR)) for word in words
        ]


_FIELDS = {field.llvm_name: field for field in Field}
_ROLES = {"~": Role.SIGNED, "*": Role.REFERENCE, "&": Role.PLAIN_REFERENCE}


def _sized(kind: Kind, bit: int, fields: str, least: int, most: int = 1 << 31) -> list[Layout]:
    """Since LLVM 21, one bit says that size and offset are metadata and not numbers."""
    as_metadata = fields.replace(" size ", " *size ").replace(" offset ", " *offset ")
    lengths = (least, most)
    return [Layout(kind, as_metadata, (bit, bit), lengths), Layout(kind, fields, lengths=lengths)]


def _least(length: int) -> tuple[int, int]:
    return length, 1 << 31


_TYPE = "bits tag *name *file line *scope *baseType size align offset flags"
_STRING = "bits tag *name *stringLength *stringLengthExpression"
_FUNCTION = "bits *scope *name *linkageName *file line *type"
_OLD_FUNCTION = (
    f"{_FUNCTION} isLocal isDefinition scopeLine *containingType virtuality virtualIndex flags"
    " isOptimized"
)
_FUNCTION_TAIL = "*templateParams *declaration *retainedNodes thisAdjustment *thrownTypes"
_GLOBAL = f"{_FUNCTION} isLocal isDefinition"
_LOCAL = "*scope *name *file line *type arg flags"
_BOUNDS = "bits *count *lowerBound *upperBound *stride"
_MODULE = "*scope *name *configMacros *includePath *apinotes"
_VERSION = ~1  # The mask for records whose operand 0 is a version above `distinct`.

LAYOUTS: tuple[Layout, ...] = (
    Layout(Kind.UNKNOWN, "", lengths=_least(0)),  # Also what strings and values have.
    Layout(Kind.TUPLE, "*operands...", lengths=_least(0)),
    Layout(Kind.ARG_LIST, "&operands...", lengths=_least(0)),
    Layout(Kind.EXPRESSION, "bits operands..."),
    Layout(Kind.ASSIGN_ID, "bits"),
    Layout(Kind.GENERIC_DEBUG, "bits tag version *header *operands...", lengths=_least(4)),
    Layout(
        Kind.LOCATION,
        "bits line column &scope *inlinedAt isImplicitCode atomGroup atomRank",
        lengths=_least(5),
    ),
    Layout(Kind.SUBRANGE, _BOUNDS, (_VERSION, 4), _least(5)),
    Layout(Kind.SUBRANGE, "bits *count ~lowerBound", (_VERSION, 2), _least(3)),
    Layout(Kind.SUBRANGE, "bits count ~lowerBound", (_VERSION, 0), _least(3)),
    Layout(Kind.GENERIC_SUBRANGE, _BOUNDS, lengths=_least(5)),
    Layout(Kind.ENUMERATOR, "bits bitWidth *name ~value", (4, 4), _least(3)),
    Layout(Kind.ENUMERATOR, "bits ~value *name", lengths=_least(3)),
    *_sized(
        Kind.BASIC_TYPE,
        2,
        "bits tag *name size align encoding flags numExtraInhabitants dataSize",
        6,
    ),
    *_sized(Kind.FIXED_POINT_TYPE, 2, "bits tag *name size align encoding flags kind factor", 11),
    *_sized(Kind.STRING_TYPE, 2, f"{_STRING} *stringLocationExpression size align encoding", 9),
    *_sized(Kind.STRING_TYPE, 2, f"{_STRING} size align encoding", 8),
    *_sized(
        Kind.DERIVED_TYPE, 2, f"{_TYPE} *extraData dwarfAddressSpace *annotations ptrAuthData", 15
    ),
    # LLVM 14 to 18 end with annotations, which LLVM 22 ignores at this length.
    Layout(
        Kind.DERIVED_TYPE, f"{_TYPE} *extraData dwarfAddressSpace *annotations", (2, 0), (14, 14)
    ),
    *_sized(Kind.DERIVED_TYPE, 2, f"{_TYPE} *extraData dwarfAddressSpace", 12),
    *_sized(
        Kind.SUBRANGE_TYPE,
        2,
        "bits *name *file line *scope size align flags *baseType *lowerBound *upperBound *stride"
        " *bias",
        13,
    ),
    *_sized(
        Kind.COMPOSITE_TYPE,
        4,
        f"{_TYPE} *elements runtimeLang *vtableHolder *templateParams *identifier *discriminator"
        " *dataLocation *associated *allocated *rank *annotations numExtraInhabitants"
        " *specification enumKind *bitStride",
        16,
    ),
    Layout(Kind.SUBROUTINE_TYPE, "bits flags *types cc", lengths=_least(3)),
    Layout(Kind.MODULE, f"bits *file {_MODULE} line isDecl", lengths=_least(8)),
    Layout(Kind.MODULE, f"bits {_MODULE}", lengths=_least(5)),
    Layout(
        Kind.FILE, "bits *filename *directory checksumkind *checksum *source", lengths=_least(3)
    ),
    Layout(
        Kind.COMPILE_UNIT,
        "bits language *file *producer isOptimized *flags runtimeVersion *splitDebugFilename"
        " emissionKind *enums *retainedTypes *subprograms *globals *imports dwoId *macros"
        " splitDebugInlining debugInfoForProfiling nameTableKind rangesBaseAddress *sysroot *sdk"
        " sourceLanguageVersion",
        lengths=_least(14),
    ),
    Layout(
        Kind.SUBPROGRAM,
        f"{_FUNCTION} scopeLine *containingType spFlags virtualIndex flags *unit {_FUNCTION_TAIL}"
        " *annotations *targetFuncName keyInstructions",
        (4, 4),
        _least(18),
    ),
    Layout(Kind.SUBPROGRAM, f"{_OLD_FUNCTION} *unit {_FUNCTION_TAIL}", (2, 2), _least(19)),
    Layout(
        Kind.SUBPROGRAM,
        f"{_OLD_FUNCTION} *function {_FUNCTION_TAIL}",
        lengths=_least(19),
        is_rebuilt=True,
    ),
    Layout(
        Kind.SUBPROGRAM, f"{_OLD_FUNCTION} {_FUNCTION_TAIL}", lengths=_least(18), is_rebuilt=True
    ),
    Layout(Kind.LEXICAL_BLOCK, "bits *scope *file line column", lengths=_least(5)),
    Layout(Kind.LEXICAL_BLOCK_FILE, "bits *scope *file discriminator", lengths=_least(4)),
    Layout(Kind.COMMON_BLOCK, "bits *scope *declaration *name *file line", lengths=_least(6)),
    Layout(Kind.NAMESPACE, "bits *scope *file *name line", lengths=(5, 5)),
    Layout(Kind.NAMESPACE, "bits *scope *name", lengths=_least(3)),
    Layout(Kind.MACRO, "bits type line *name *value", lengths=_least(5)),
    Layout(Kind.MACRO_FILE, "bits type line *file *nodes", lengths=_least(5)),
    Layout(Kind.TEMPLATE_TYPE_PARAMETER, "bits *name *type isDefault", lengths=_least(3)),
    Layout(
        Kind.TEMPLATE_VALUE_PARAMETER, "bits tag *name *type isDefault *value", lengths=_least(6)
    ),
    Layout(Kind.TEMPLATE_VALUE_PARAMETER, "bits tag *name *type *value", lengths=_least(5)),
    Layout(
        Kind.GLOBAL_VARIABLE,
        f"{_GLOBAL} *declaration *templateParams align *annotations",
        (_VERSION, 4),
        _least(12),
    ),
    Layout(Kind.GLOBAL_VARIABLE, f"{_GLOBAL} _ *declaration align", (_VERSION, 2), _least(12)),
    Layout(
        Kind.GLOBAL_VARIABLE,
        f"{_GLOBAL} *variable *declaration align",
        (_VERSION, 0),
        _least(11),
        is_rebuilt=True,
    ),
    Layout(Kind.GLOBAL_VARIABLE_EXPRESSION, "bits *var *expr", lengths=_least(3)),
    Layout(Kind.LOCAL_VARIABLE, f"bits {_LOCAL} align *annotations", (2, 2), _least(9)),
    Layout(Kind.LOCAL_VARIABLE, f"bits _ {_LOCAL}", lengths=_least(9)),
    Layout(Kind.LOCAL_VARIABLE, f"bits {_LOCAL}", lengths=_least(8)),
    Layout(Kind.LABEL, "bits *scope *name *file line column coroSuspendIdx", lengths=_least(5)),
    Layout(
        Kind.OBJC_PROPERTY,
        "bits *name *file line *setter *getter attributes *type",
        lengths=_least(8),
    ),
    Layout(
        Kind.IMPORTED_ENTITY,
        "bits tag *scope *entity line *name *file *elements",
        lengths=_least(6),
    ),
)

# The same, as tables for kernels.

ABSENT = -1
LANES = 8
"""How many operands the reader takes at once."""
WIDTH = (max(len(layout.operands) for layout in LAYOUTS) // LANES + 2) * LANES
"""Columns in the tables by position. The last LANES stand for every later position too."""

FIELD_AT = np.full((len(LAYOUTS), WIDTH), ABSENT, np.int8)
ROLE_AT = np.zeros((len(LAYOUTS), WIDTH), np.int8)
POSITION_OF = np.full((len(LAYOUTS), len(Field)), ABSENT, np.int8)
FIRST_LAYOUT = np.full(max(Kind) + 1, ABSENT, np.int8)
KIND_OF = np.array([layout.kind for layout in LAYOUTS] + [ABSENT])
IS_REBUILT = np.array([layout.is_rebuilt for layout in LAYOUTS])
MASK, MASKED = np.array([layout.bits for layout in LAYOUTS]).T.copy()
SHORTEST, LONGEST = np.array([layout.lengths for layout in LAYOUTS]).T.copy()


def _fill_tables() -> None:
    for row, layout in reversed(list(enumerate(LAYOUTS))):
        FIRST_LAYOUT[layout.kind] = row
        for position, (field, role) in enumerate(layout.operands):
            if field is not None:
                repeats = field is Field.OPERANDS
                columns = slice(position, None if repeats else position + 1)
                FIELD_AT[row, columns], ROLE_AT[row, columns] = field, role
                POSITION_OF[row, field] = position


_fill_tables()


@inlined
def choose_layout(kind: int, bits: int, count: int) -> int:
    layout = int(FIRST_LAYOUT[kind])
    while KIND_OF[layout] == kind:
        if bits & MASK[layout] == MASKED[layout] and SHORTEST[layout] <= count <= LONGEST[layout]:
            return layout
        layout += 1
    raise DamagedBitcodeError("a debug-info record that fits no layout of its kind")

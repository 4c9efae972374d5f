"""Which operand of each constant record, and of each rarer instruction, is what.

These follow `BitcodeReader::parseFunctionBody` and `parseConstants`. A form is a row of roles:

    role...   (a b)...   repeats while the record has operands enough for it
    role?     (a b)?     is there only if the record has operands enough for it
    role>2               is there only if more than two operands are left
"""

import re
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from bcsurvey.bitcode.codes import ConstantCode, FunctionCode
from bcsurvey.bitcode.kinds import Opcode, ValueKind


class Role(IntEnum):
    # Numbers, which are noted under their role.
    UNUSED = 0
    SUBCODE = auto()
    FLAGS = auto()
    ALIGNMENT = auto()
    VOLATILE = auto()
    ORDERING = auto()
    FAILURE_ORDERING = auto()
    SYNC_SCOPE = auto()
    VALUE_TYPE = auto()  # That of the next value, which the value itself also tells.

    # Values.
    VALUE = auto()  # Relative. If it lies ahead, its type follows.
    RELATIVE = auto()
    ABSOLUTE = auto()
    BUNDLED = auto()  # A VALUE, or a marker and then a metadata id, written as if it were RELATIVE.

    TYPE = auto()
    TYPE_IF_ODD = auto()  # There only if the record's length is odd.
    SUCCESSOR = auto()
    SUCCESSORS = auto()  # A count, and that many.
    INDEX = auto()
    TEXT = auto()  # A count, and that many characters.
    CONSTRAINTS = auto()  # The same.
    RANGE = auto()  # A width and two bounds.

    END = auto()
    MISSING = auto()


NUMBERS = Role.VALUE_TYPE + 1


class Form(NamedTuple):
    roles: str
    opcode: Opcode = Opcode.UNKNOWN
    kind: ValueKind = ValueKind.EXPRESSION  # Of a constant.


_ATOMIC = "ordering sync_scope"
_CLAUSES = "flags unused (unused value)..."
_PAD = "relative unused value..."

# `common_instructions.py` and `calls.py` take the operands of these.
_COMMON_CODES = {
    Opcode.RET: "RET",
    Opcode.BR: "BR",
    Opcode.INVOKE: "INVOKE",
    Opcode.CALLBR: "CALLBR",
    Opcode.CALL: "CALL",
    Opcode.BINARY: "BINOP",
    Opcode.CAST: "CAST",
    Opcode.COMPARE: "CMP CMP2",
    Opcode.ALLOCA: "ALLOCA",
    Opcode.LOAD: "LOAD LOADATOMIC",
    Opcode.STORE: "STORE STORE_OLD STOREATOMIC STOREATOMIC_OLD",
    Opcode.GETELEMENTPTR: "GEP GEP_OLD INBOUNDS_GEP_OLD",
    Opcode.PHI: "PHI",
}
INSTRUCTION_FORMS = {
    FunctionCode.SWITCH: Form("type relative successor (absolute successor)...", Opcode.SWITCH),
    FunctionCode.INDIRECTBR: Form("type relative successor...", Opcode.INDIRECTBR),
    FunctionCode.RESUME: Form("value", Opcode.RESUME),
    FunctionCode.UNREACHABLE: Form("", Opcode.UNREACHABLE),
    FunctionCode.CLEANUPRET: Form("relative successor?", Opcode.CLEANUPRET),
    FunctionCode.CATCHRET: Form("relative successor", Opcode.CATCHRET),
    FunctionCode.CATCHSWITCH: Form("relative successors successor?", Opcode.CATCHSWITCH),
    FunctionCode.UNOP: Form("value subcode flags?", Opcode.UNARY),
    FunctionCode.FENCE: Form(_ATOMIC, Opcode.FENCE),
    FunctionCode.CMPXCHG: Form(
        f"value value relative volatile {_ATOMIC} failure_ordering? flags? alignment?",
        Opcode.CMPXCHG,
    ),
    FunctionCode.CMPXCHG_OLD: Form(
        f"value relative relative volatile {_ATOMIC} failure_ordering? flags?", Opcode.CMPXCHG
    ),
    FunctionCode.ATOMICRMW: Form(
        f"value value subcode volatile {_ATOMIC} alignment?", Opcode.ATOMICRMW
    ),
    FunctionCode.ATOMICRMW_OLD: Form(
        f"value relative subcode volatile {_ATOMIC} alignment?", Opcode.ATOMICRMW
    ),
    FunctionCode.CLEANUPPAD: Form(_PAD, Opcode.CLEANUPPAD),
    FunctionCode.CATCHPAD: Form(_PAD, Opcode.CATCHPAD),
    FunctionCode.SELECT: Form("value relative relative", Opcode.SELECT),
    FunctionCode.VSELECT: Form("value relative value flags?", Opcode.SELECT),
    FunctionCode.VAARG: Form("value_type relative type", Opcode.VA_ARG),
    FunctionCode.EXTRACTELT: Form("value value", Opcode.EXTRACTELEMENT),
    FunctionCode.INSERTELT: Form("value relative value", Opcode.INSERTELEMENT),
    FunctionCode.SHUFFLEVEC: Form("value relative value", Opcode.SHUFFLEVECTOR),
    FunctionCode.EXTRACTVAL: Form("value index...", Opcode.EXTRACTVALUE),
    FunctionCode.INSERTVAL: Form("value value index...", Opcode.INSERTVALUE),
    FunctionCode.LANDINGPAD: Form(f"type {_CLAUSES}", Opcode.LANDINGPAD),
    # Before LLVM 3.7 the personality comes first.
    FunctionCode.LANDINGPAD_OLD: Form(f"type value {_CLAUSES}", Opcode.LANDINGPAD),
    FunctionCode.FREEZE: Form("value", Opcode.FREEZE),
    FunctionCode.OPERAND_BUNDLE: Form("subcode bundled..."),
    FunctionCode.BLOCKADDR_USERS: Form("absolute..."),
}

_TYPED = "(value_type absolute)..."
_THREE = "absolute absolute absolute"
_ASSEMBLY = Form("flags text constraints", kind=ValueKind.INLINE_ASM)

# The other constants hold only numbers.
CONSTANT_FORMS = {
    ConstantCode.AGGREGATE: Form("absolute...", kind=ValueKind.AGGREGATE),
    ConstantCode.CE_UNOP: Form("subcode absolute", Opcode.UNARY),
    ConstantCode.CE_BINOP: Form("subcode absolute absolute flags?", Opcode.BINARY),
    ConstantCode.CE_CAST: Form("subcode value_type absolute", Opcode.CAST),
    ConstantCode.CE_CMP: Form("value_type absolute absolute subcode", Opcode.COMPARE),
    ConstantCode.CE_GEP: Form(f"type flags {_TYPED}", Opcode.GETELEMENTPTR),
    ConstantCode.CE_GEP_OLD: Form(f"type_if_odd {_TYPED}", Opcode.GETELEMENTPTR),
    ConstantCode.CE_INBOUNDS_GEP: Form(f"type_if_odd {_TYPED}", Opcode.GETELEMENTPTR),
    ConstantCode.CE_GEP_WITH_INRANGE: Form(f"type flags range {_TYPED}", Opcode.GETELEMENTPTR),
    ConstantCode.CE_GEP_WITH_INRANGE_INDEX_OLD: Form(f"type flags {_TYPED}", Opcode.GETELEMENTPTR),
    ConstantCode.CE_SELECT: Form(_THREE, Opcode.SELECT),
    ConstantCode.CE_EXTRACTELT: Form(
        "value_type absolute value_type>1 absolute", Opcode.EXTRACTELEMENT
    ),
    ConstantCode.CE_INSERTELT: Form(
        "absolute absolute value_type>1 absolute", Opcode.INSERTELEMENT
    ),
    ConstantCode.CE_SHUFFLEVEC: Form(_THREE, Opcode.SHUFFLEVECTOR),
    ConstantCode.CE_SHUFVEC_EX: Form(f"value_type {_THREE}", Opcode.SHUFFLEVECTOR),
    ConstantCode.BLOCKADDRESS: Form("value_type absolute index", kind=ValueKind.BLOCK_ADDRESS),
    ConstantCode.DSO_LOCAL_EQUIVALENT: Form(
        "value_type absolute", kind=ValueKind.DSO_LOCAL_EQUIVALENT
    ),
    ConstantCode.NO_CFI_VALUE: Form("value_type absolute", kind=ValueKind.NO_CFI),
    ConstantCode.PTRAUTH: Form(f"{_THREE} absolute", kind=ValueKind.PTRAUTH),
    ConstantCode.PTRAUTH2: Form(f"{_THREE} absolute absolute", kind=ValueKind.PTRAUTH),
    ConstantCode.INLINEASM: Form("type flags text constraints", kind=ValueKind.INLINE_ASM),
    ConstantCode.INLINEASM_OLD: _ASSEMBLY,
    ConstantCode.INLINEASM_OLD2: _ASSEMBLY,
    ConstantCode.INLINEASM_OLD3: _ASSEMBLY,
}

# The same, as steps for kernels.


class _Step(NamedTuple):
    role: Role
    following: int = 0
    least: int = 0  # The step is taken if so many operands are left,
    otherwise: int = 0  # or else this one is.


_TERM = re.compile(r"\(?([a-z_ ]+(?=\))|[a-z_]+)\)?(\.\.\.|\?|>\d+)?")
_steps = [_Step(Role.MISSING)]


def _compile(roles: str) -> int:
    """Gives the first step."""
    first = len(_steps)
    for names, suffix in _TERM.findall(roles):
        group = [Role[name.upper()] for name in names.split()]
        begin, end = len(_steps), len(_steps) + len(group)
        _steps.extend(_Step(role, begin + place + 1, 1) for place, role in enumerate(group))
        if suffix:
            _steps[begin] = _steps[begin]._replace(
                least=int(suffix[1:]) + 1 if suffix[0] == ">" else len(group),
                otherwise=end,
            )
        if suffix == "...":
            _steps[-1] = _steps[-1]._replace(following=begin)
    _steps.append(_Step(Role.END))
    return first


INSTRUCTION_STEPS, INSTRUCTION_OPCODES = np.zeros((2, max(FunctionCode) + 1), np.int16)
for _code, _form in INSTRUCTION_FORMS.items():
    INSTRUCTION_STEPS[_code], INSTRUCTION_OPCODES[_code] = _compile(_form.roles), _form.opcode
for _opcode, _codes in _COMMON_CODES.items():
    INSTRUCTION_OPCODES[[FunctionCode[name] for name in _codes.split()]] = _opcode

CONSTANT_STEPS, CONSTANT_OPCODES, CONSTANT_KINDS = np.zeros((3, max(ConstantCode) + 1), np.int16)
for _constant, _form in CONSTANT_FORMS.items():
    CONSTANT_STEPS[_constant] = _compile(_form.roles)
    CONSTANT_OPCODES[_constant], CONSTANT_KINDS[_constant] = _form.opcode, _form.kind

ROLE, FOLLOWING, LEAST, OTHERWISE = np.array(_steps, np.int32).T.copy()

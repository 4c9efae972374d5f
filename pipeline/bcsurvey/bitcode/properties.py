"""The enumerations of globals and instructions. The values are those in bitcode."""

from enum import IntEnum


class Linkage(IntEnum):
    EXTERNAL = 0
    APPENDING = 2
    INTERNAL = 3
    EXTERN_WEAK = 7
    COMMON = 8
    PRIVATE = 9
    AVAILABLE_EXTERNALLY = 12
    WEAK = 16
    WEAK_ODR = 17
    LINKONCE = 18
    LINKONCE_ODR = 19


class Visibility(IntEnum):
    DEFAULT = 0
    HIDDEN = 1
    PROTECTED = 2


class DllStorage(IntEnum):
    DEFAULT = 0
    DLLIMPORT = 1
    DLLEXPORT = 2


class ThreadLocal(IntEnum):
    NO = 0
    GENERALDYNAMIC = 1
    LOCALDYNAMIC = 2
    INITIALEXEC = 3
    LOCALEXEC = 4


class UnnamedAddress(IntEnum):
    NO = 0
    UNNAMED_ADDR = 1
    LOCAL_UNNAMED_ADDR = 2


class Selection(IntEnum):
    """Of a comdat."""

    ANY = 1
    EXACTMATCH = 2
    LARGEST = 3
    NODEDUPLICATE = 4
    SAMESIZE = 5


class FlagBehavior(IntEnum):
    """What linking does with two module flags of one key."""

    ERROR = 1
    WARNING = 2
    REQUIRE = 3
    OVERRIDE = 4
    APPEND = 5
    APPEND_UNIQUE = 6
    MAX = 7
    MIN = 8


class BinaryOperator(IntEnum):
    """On floats, ADD, SUB, MUL, SDIV and SREM are `fadd`, `fsub`, `fmul`, `fdiv` and `frem`."""

    ADD = 0
    SUB = 1
    MUL = 2
    UDIV = 3
    SDIV = 4
    UREM = 5
    SREM = 6
    SHL = 7
    LSHR = 8
    ASHR = 9
    AND = 10
    OR = 11
    XOR = 12


class Cast(IntEnum):
    TRUNC = 0
    ZEXT = 1
    SEXT = 2
    FPTOUI = 3
    FPTOSI = 4
    UITOFP = 5
    SITOFP = 6
    FPTRUNC = 7
    FPEXT = 8
    PTRTOINT = 9
    INTTOPTR = 10
    BITCAST = 11
    ADDRSPACECAST = 12
    PTRTOADDR = 13


GEP_INBOUNDS = 0b11
"""`inbounds`, with the `nusw` that it implies."""

FIRST_INTEGER_PREDICATE = 32
"""A comparison's predicate below this is an `fcmp`'s."""


class AtomicOperation(IntEnum):
    XCHG = 0
    ADD = 1
    SUB = 2
    AND = 3
    NAND = 4
    OR = 5
    XOR = 6
    MAX = 7
    MIN = 8
    UMAX = 9
    UMIN = 10
    FADD = 11
    FSUB = 12
    FMAX = 13
    FMIN = 14
    UINC_WRAP = 15
    UDEC_WRAP = 16
    USUB_COND = 17
    USUB_SAT = 18
    FMAXIMUM = 19
    FMINIMUM = 20


class Ordering(IntEnum):
    NOT_ATOMIC = 0
    UNORDERED = 1
    MONOTONIC = 2
    ACQUIRE = 3
    RELEASE = 4
    ACQ_REL = 5
    SEQ_CST = 6


class TailCall(IntEnum):
    NO = 0
    TAIL = 1
    MUSTTAIL = 2
    NOTAIL = 3

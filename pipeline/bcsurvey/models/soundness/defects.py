"""The rules of LLVM's verifier that compilers are known to break, and what LLVM says of each."""

from enum import IntEnum, auto


class Defect(IntEnum):
    NONE = 0
    WRONG_VERSION = auto()
    WRONG_SUBPROGRAM = auto()
    CALL_WITHOUT_LOCATION = auto()
    FRAGMENT_COVERS_VARIABLE = auto()
    FRAGMENT_OUTSIDE_VARIABLE = auto()
    VARIABLE_OF_OTHER_SUBPROGRAM = auto()
    ARGUMENT_TWICE = auto()
    DISTINCT_ON_DECLARATION = auto()
    SHARED_SUBPROGRAM = auto()
    UNLISTED_UNIT = auto()


MESSAGES = {
    Defect.WRONG_VERSION: "ignoring debug info with an invalid version",
    Defect.WRONG_SUBPROGRAM: "!dbg attachment points at wrong subprogram for function",
    Defect.CALL_WITHOUT_LOCATION: (
        "inlinable function call in a function with debug info must have a !dbg location"
    ),
    Defect.FRAGMENT_COVERS_VARIABLE: "fragment covers entire variable",
    Defect.FRAGMENT_OUTSIDE_VARIABLE: "fragment is larger than or outside of variable",
    Defect.VARIABLE_OF_OTHER_SUBPROGRAM: (
        "mismatched subprogram between #dbg record variable and DILocation"
    ),
    Defect.ARGUMENT_TWICE: "conflicting debug info for argument",
    Defect.DISTINCT_ON_DECLARATION: "function declaration may only have a unique !dbg attachment",
    Defect.SHARED_SUBPROGRAM: "DISubprogram attached to more than one function",
    Defect.UNLISTED_UNIT: "DICompileUnit not listed in llvm.dbg.cu",
}
OLD_CORO_END_MESSAGE = "Intrinsic has incorrect return type!"

"""All that can be wrong with a module's trip. `results/wordings.py` words each one."""

from enum import IntEnum, auto
from typing import NamedTuple


class Problem(IntEnum):
    NONE = 0

    # As LLVM loads the module.
    REFUSED_BY_LLVM = auto()
    ABORTS_LLVM = auto()
    UNREADABLE_BITCODE = auto()
    NEWER_PRODUCER = auto()
    WRONG_VERSION = auto()
    STRIPPED_BY_LLVM = auto()
    INVALID_DEBUG_INFO = auto()
    LAYOUT_FLOAT = auto()

    # In debug info.
    ASSIGNMENT_TRACKING = auto()
    DISPLACED_LANDING_PAD = auto()
    UNBREAKABLE_CYCLE = auto()
    TOO_DEEP = auto()
    MISSING_FIELD = auto()
    OVER_BUDGET = auto()
    STATIC_MEMBER = auto()
    UNRESOLVED_CYCLE = auto()
    UNBOUND_SELF_REFERENCE = auto()
    UNREADABLE_SCOPE = auto()
    AMBIGUOUS_LIST = auto()
    EMPTY_VECTOR = auto()
    UNKNOWN_ENCODING = auto()
    TYPE_COPIES = auto()

    # In other metadata.
    SIZE_AWARE_TBAA = auto()
    UNSUPPORTED_TBAA = auto()
    NAMELESS_TBAA_ROOT = auto()
    ZERO_WEIGHTS = auto()
    WEIGHT_COUNT = auto()
    ACCESS_GROUP = auto()
    NAMED_ALIAS_SCOPE = auto()

    # In symbols and types.
    NAMELESS_SYMBOL = auto()
    NAMELESS_SYMBOLS = auto()
    UNNAMED_THREAD_LOCAL = auto()
    STRUCT_NAME = auto()
    CONSTRUCTOR_ENTRY = auto()
    CONSTRUCTOR_DATA = auto()
    UNDEFINED_CONSTRUCTOR = auto()

    # In constants.
    NAMELESS_ADDRESS = auto()
    ALIAS_USE = auto()
    BLOCK_ADDRESS = auto()
    DEAD_BLOCK_ADDRESS = auto()
    LANDING_PAD_ADDRESS = auto()
    DSO_LOCAL_EQUIVALENT = auto()
    NO_CFI = auto()
    PTRAUTH = auto()
    PPC_FP128 = auto()
    SCALABLE_SHUFFLE = auto()
    SELF_POINTER = auto()

    # In instructions.
    CALLBR = auto()
    EXCEPTION_PAD = auto()
    INDIRECTBR = auto()
    PTRTOADDR = auto()
    VA_ARG = auto()
    INLINE_ASM = auto()
    INVOKED_ASM = auto()
    INVOKE_WITH_PHI = auto()
    CATCH_EXPRESSION = auto()
    EMPTY_FILTER = auto()
    ATOMIC_WIDTH = auto()
    ATOMIC_VECTOR_ACCESS = auto()
    ATOMIC_VECTOR_UPDATE = auto()
    WIDE_SWITCH = auto()
    MERGED_CASES = auto()
    UNLISTED_INTRINSIC = auto()
    METADATA_ARGUMENT = auto()
    INVOKED_INTRINSIC = auto()
    STATEPOINT = auto()
    NEEDED_BUNDLE = auto()

    # Both commands pass, and the program does something else.
    CHANGED_CASE = auto()
    MERGED_TBAA_ROOTS = auto()
    DROPPED_BUNDLE = auto()
    DROPPED_CONVENTION = auto()
    DROPPED_ABI_ATTRIBUTE = auto()
    DROPPED_ALIAS = auto()
    DROPPED_MODULE_ASM = auto()
    DROPPED_DLL_STORAGE = auto()
    DROPPED_EXTERNAL_INITIALIZATION = auto()
    DROPPED_CODE_MODEL = auto()
    DROPPED_PREFIX = auto()

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")


class Stage(IntEnum):
    """The steps of a trip, in order. The first failure decides the verdict."""

    LOADING = 0
    METADATA = auto()  # The data layout too.
    CONVERSION = auto()  # Of variables, functions and aliases, in the order of the module.
    VERIFICATION = auto()
    PRINTING = auto()
    BUDGET = auto()  # Ours. It comes late because what is known to fail says more.
    PARSING = auto()  # The first step of the export.
    EXPORT = auto()


class Failure(NamedTuple):
    stage: Stage
    error: str | None  # Part of what the tool prints; None if it crashes.

    @property
    def step(self) -> str:
        return "export" if self.stage >= Stage.PARSING else "import"


class Intrinsic(IntEnum):
    """What MLIR makes of a global whose name starts with `llvm.`."""

    NONE = 0  # Any other global.
    ORDINARY = auto()  # Fine, unless it takes metadata.
    READS_METADATA = auto()
    UNLISTED = auto()
    UNINVOKABLE = auto()
    STATEPOINT = auto()
    NEEDS_BUNDLE = auto()
    ASSUME = auto()
    CONSTRUCTORS = auto()


class Effect(IntEnum):
    """What a loss does, the worst first."""

    CHANGED_BEHAVIOUR = 0
    WRONG_VALUES = auto()
    MISSING_VARIABLES = auto()
    LOST_OPTIMISATION = auto()
    LOST_CFI = auto()
    COSMETIC = auto()

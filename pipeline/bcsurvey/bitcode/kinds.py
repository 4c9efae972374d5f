"""The enumerations of a batch. Where a value is given, it is LLVM's record code."""

from enum import IntEnum, auto


class TypeKind(IntEnum):
    UNKNOWN = 0
    VOID = 2
    FLOAT = 3
    DOUBLE = 4
    LABEL = 5
    OPAQUE = 6  # A named struct without a body.
    INTEGER = 7
    TYPED_POINTER = 8
    HALF = 10
    ARRAY = 11
    VECTOR = 12
    X86_FP80 = 13
    FP128 = 14
    PPC_FP128 = 15
    METADATA = 16
    X86_MMX = 17
    LITERAL_STRUCT = 18
    STRUCT = 20  # An identified struct, which may still lack a name.
    FUNCTION = 21
    TOKEN = 22
    BFLOAT = 23
    X86_AMX = 24
    POINTER = 25
    TARGET_EXT = 26


class Kind(IntEnum):
    """What a metadata id stands for. Everything from TUPLE on is a node."""

    STRING = 1
    VALUE = 2
    TUPLE = 3
    UNKNOWN = 4  # A record code that this version does not know.
    LOCATION = 7
    GENERIC_DEBUG = 12
    SUBRANGE = 13
    ENUMERATOR = 14
    BASIC_TYPE = 15
    FILE = 16
    DERIVED_TYPE = 17
    COMPOSITE_TYPE = 18
    SUBROUTINE_TYPE = 19
    COMPILE_UNIT = 20
    SUBPROGRAM = 21
    LEXICAL_BLOCK = 22
    LEXICAL_BLOCK_FILE = 23
    NAMESPACE = 24
    TEMPLATE_TYPE_PARAMETER = 25
    TEMPLATE_VALUE_PARAMETER = 26
    GLOBAL_VARIABLE = 27
    LOCAL_VARIABLE = 28
    EXPRESSION = 29
    OBJC_PROPERTY = 30
    IMPORTED_ENTITY = 31
    MODULE = 32
    MACRO = 33
    MACRO_FILE = 34
    GLOBAL_VARIABLE_EXPRESSION = 37
    LABEL = 40
    STRING_TYPE = 41
    COMMON_BLOCK = 44
    GENERIC_SUBRANGE = 45
    ARG_LIST = 46
    ASSIGN_ID = 47
    SUBRANGE_TYPE = 48
    FIXED_POINT_TYPE = 49

    @property
    def llvm_name(self) -> str:
        return _IRREGULAR_NAMES.get(self) or "DI" + self.name.title().replace("_", "")


_IRREGULAR_NAMES = {
    Kind.STRING: "MDString",
    Kind.VALUE: "ValueAsMetadata",
    Kind.TUPLE: "MDTuple",
    Kind.UNKNOWN: "unknown",
    Kind.GENERIC_DEBUG: "GenericDINode",
    Kind.OBJC_PROPERTY: "DIObjCProperty",
    Kind.ASSIGN_ID: "DIAssignID",
}


class Field(IntEnum):
    """A named operand of a metadata record. `layouts.py` says where each one lies."""

    OPERANDS = 0  # Any element of a tuple or of another list.
    BITS = auto()  # Operand 0: `distinct`, the layout's version, and flags such as exportSymbols.
    ALIGN = auto()
    ALLOCATED = auto()
    ANNOTATIONS = auto()
    APINOTES = auto()
    ARG = auto()
    ASSOCIATED = auto()
    ATOM_GROUP = auto()
    ATOM_RANK = auto()
    ATTRIBUTES = auto()
    BASE_TYPE = auto()
    BIAS = auto()
    BIT_STRIDE = auto()
    BIT_WIDTH = auto()
    CC = auto()
    CHECKSUM = auto()
    CHECKSUMKIND = auto()
    COLUMN = auto()
    CONFIG_MACROS = auto()
    CONTAINING_TYPE = auto()
    CORO_SUSPEND_IDX = auto()
    COUNT = auto()
    DATA_LOCATION = auto()
    DATA_SIZE = auto()
    DEBUG_INFO_FOR_PROFILING = auto()
    DECLARATION = auto()
    DIRECTORY = auto()
    DISCRIMINATOR = auto()
    DWARF_ADDRESS_SPACE = auto()  # Plus one; zero means none.
    DWO_ID = auto()
    ELEMENTS = auto()
    EMISSION_KIND = auto()
    ENCODING = auto()
    ENTITY = auto()
    ENUM_KIND = auto()
    ENUMS = auto()
    EXPR = auto()
    EXTRA_DATA = auto()
    FACTOR = auto()
    FILE = auto()
    FILENAME = auto()
    FLAGS = auto()
    FUNCTION = auto()
    GETTER = auto()
    GLOBALS = auto()
    HEADER = auto()
    IDENTIFIER = auto()
    IMPORTS = auto()
    INCLUDE_PATH = auto()
    INLINED_AT = auto()
    IS_DECL = auto()
    IS_DEFAULT = auto()
    IS_DEFINITION = auto()
    IS_IMPLICIT_CODE = auto()
    IS_LOCAL = auto()
    IS_OPTIMIZED = auto()
    KEY_INSTRUCTIONS = auto()
    KIND = auto()
    LANGUAGE = auto()
    LINE = auto()
    LINKAGE_NAME = auto()
    LOWER_BOUND = auto()
    MACROS = auto()
    NAME = auto()
    NAME_TABLE_KIND = auto()
    NODES = auto()
    NUM_EXTRA_INHABITANTS = auto()
    OFFSET = auto()
    PRODUCER = auto()
    PTR_AUTH_DATA = auto()
    RANGES_BASE_ADDRESS = auto()
    RANK = auto()
    RETAINED_NODES = auto()
    RETAINED_TYPES = auto()
    RUNTIME_LANG = auto()
    RUNTIME_VERSION = auto()
    SCOPE = auto()
    SCOPE_LINE = auto()
    SDK = auto()
    SETTER = auto()
    SIZE = auto()
    SOURCE = auto()
    SOURCE_LANGUAGE_VERSION = auto()
    SP_FLAGS = auto()
    SPECIFICATION = auto()
    SPLIT_DEBUG_FILENAME = auto()
    SPLIT_DEBUG_INLINING = auto()
    STRIDE = auto()
    STRING_LENGTH = auto()
    STRING_LENGTH_EXPRESSION = auto()
    STRING_LOCATION_EXPRESSION = auto()
    SUBPROGRAMS = auto()
    SYSROOT = auto()
    TAG = auto()
    TARGET_FUNC_NAME = auto()
    TEMPLATE_PARAMS = auto()
    THIS_ADJUSTMENT = auto()
    THROWN_TYPES = auto()
    TYPE = auto()
    TYPES = auto()
    UNIT = auto()
    UPPER_BOUND = auto()
    VALUE = auto()
    VAR = auto()
    VARIABLE = auto()
    VERSION = auto()
    VIRTUAL_INDEX = auto()
    VIRTUALITY = auto()
    VTABLE_HOLDER = auto()

    @property
    def llvm_name(self) -> str:
        first, *others = self.name.lower().split("_")
        return first + "".join(word.title() for word in others)


class ValueKind(IntEnum):
    """What a value is, and so what its payload means."""

    CONSTANT = 0  # One with a record code that this version does not know.
    INTEGER = auto()  # The payload is its value, sign-extended. With a vector type, a splat.
    UNDEFINED = auto()  # The payload is 0 for undef and 1 for poison.
    NULL = auto()  # `null`, `none`, 0.0 or `zeroinitializer`. An integer 0 is an INTEGER.
    FLOAT = auto()  # The payload is its bits.
    GLOBAL = auto()  # The payload is the row of the global.

    # The payload is a string of little-endian bytes.
    WIDE_INTEGER = auto()  # One that 64 signed bits cannot hold, without leading words of zeros.
    WIDE_FLOAT = auto()  # The two words of its record.
    DATA = auto()  # A string, with its final zero, or an array or vector of numbers.

    # The payload is a row of `constants`.
    AGGREGATE = auto()
    EXPRESSION = auto()
    BLOCK_ADDRESS = auto()
    DSO_LOCAL_EQUIVALENT = auto()
    NO_CFI = auto()
    PTRAUTH = auto()
    INLINE_ASM = auto()

    ARGUMENT = auto()  # The payload is its position.
    INSTRUCTION = auto()  # The payload is the row of the instruction.
    BLOCK = auto()  # The payload is the row of the block.
    METADATA = auto()  # The payload is the id of a call's `metadata` argument.
    INDEX = auto()  # The payload is a number that is no constant, as in `extractvalue`.
    UNKNOWN = auto()  # It was not read, or lies past an unknown record.


class Writing(IntEnum):
    """How a record holds an id."""

    ABSOLUTE = 0
    RELATIVE = auto()  # The next value id less this one, modulo 2**32.
    SIGNED = auto()  # The same difference, with its sign in the low bit.


class GlobalKind(IntEnum):
    VARIABLE = 0
    FUNCTION = auto()
    ALIAS = auto()
    IFUNC = auto()


class Opcode(IntEnum):
    """LLVM's opcodes, with the binary operators, the casts and the comparisons as one each."""

    UNKNOWN = 0
    RET = auto()
    BR = auto()
    SWITCH = auto()
    INDIRECTBR = auto()
    INVOKE = auto()
    RESUME = auto()
    UNREACHABLE = auto()
    CLEANUPRET = auto()
    CATCHRET = auto()
    CATCHSWITCH = auto()
    CALLBR = auto()  # The last terminator.
    UNARY = auto()
    BINARY = auto()
    ALLOCA = auto()
    LOAD = auto()
    STORE = auto()
    GETELEMENTPTR = auto()
    FENCE = auto()
    CMPXCHG = auto()
    ATOMICRMW = auto()
    CAST = auto()
    CLEANUPPAD = auto()
    CATCHPAD = auto()
    COMPARE = auto()
    PHI = auto()
    CALL = auto()
    SELECT = auto()
    VA_ARG = auto()
    EXTRACTELEMENT = auto()
    INSERTELEMENT = auto()
    SHUFFLEVECTOR = auto()
    EXTRACTVALUE = auto()
    INSERTVALUE = auto()
    LANDINGPAD = auto()
    FREEZE = auto()


class DebugRecordKind(IntEnum):
    NONE = 0
    VALUE = auto()
    DECLARE = auto()
    ASSIGN = auto()
    LABEL = auto()
    DECLARE_VALUE = auto()
    ADDR = auto()  # llvm.dbg.addr, which LLVM 17 removed.


class _Dotted(IntEnum):
    @property
    def llvm_name(self) -> str:
        return self.name.lower().replace("_", ".")


class NamedKind(_Dotted):
    """The named metadata that analyses look for. All of it also keeps its name."""

    OTHER = 0
    LLVM_IDENT = auto()
    LLVM_DBG_CU = auto()
    LLVM_MODULE_FLAGS = auto()
    LLVM_ERRNO_TBAA = auto()


class AttachmentKind(_Dotted):
    """The kinds that analyses look for. Every attachment also keeps its kind's name."""

    OTHER = 0
    DBG = auto()
    TBAA = auto()
    TBAA_STRUCT = auto()
    LLVM_LOOP = auto()

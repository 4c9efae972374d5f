"""Block ids and record codes, under the names of `LLVMBitCodes.h`."""

from enum import IntEnum


class BlockId(IntEnum):
    BLOCKINFO = 0
    MODULE = 8
    PARAMATTR = 9
    PARAMATTR_GROUP = 10
    CONSTANTS = 11
    FUNCTION = 12
    IDENTIFICATION = 13
    VALUE_SYMTAB = 14
    METADATA = 15
    METADATA_ATTACHMENT = 16
    TYPE = 17
    USELIST = 18
    GLOBALVAL_SUMMARY = 20
    OPERAND_BUNDLE_TAGS = 21
    METADATA_KIND = 22
    STRTAB = 23
    FULL_LTO_GLOBALVAL_SUMMARY = 24
    SYMTAB = 25
    SYNC_SCOPE_NAMES = 26


class IdentificationCode(IntEnum):
    STRING = 1
    EPOCH = 2


class ModuleCode(IntEnum):
    VERSION = 1
    TRIPLE = 2
    DATALAYOUT = 3
    ASM = 4
    SECTIONNAME = 5
    GLOBALVAR = 7
    FUNCTION = 8
    ALIAS_OLD = 9
    GCNAME = 11
    COMDAT = 12
    VSTOFFSET = 13
    ALIAS = 14
    SOURCE_FILENAME = 16
    HASH = 17
    IFUNC = 18  # The highest.


class SymtabCode(IntEnum):
    ENTRY = 1
    FNENTRY = 3


class UseListCode(IntEnum):
    DEFAULT = 1


class SummaryCode(IntEnum):
    VERSION = 10
    FLAGS = 20


class TypeCode(IntEnum):
    """Those that are no `TypeKind`."""

    NUMENTRY = 1
    FUNCTION_OLD = 9
    STRUCT_NAME = 19


class ConstantCode(IntEnum):
    SETTYPE = 1
    NULL = 2
    UNDEF = 3
    INTEGER = 4
    WIDE_INTEGER = 5
    FLOAT = 6
    AGGREGATE = 7
    STRING = 8
    CSTRING = 9
    CE_BINOP = 10
    CE_CAST = 11
    CE_GEP_OLD = 12
    CE_SELECT = 13
    CE_EXTRACTELT = 14
    CE_INSERTELT = 15
    CE_SHUFFLEVEC = 16
    CE_CMP = 17
    INLINEASM_OLD = 18
    CE_SHUFVEC_EX = 19
    CE_INBOUNDS_GEP = 20
    BLOCKADDRESS = 21
    DATA = 22
    INLINEASM_OLD2 = 23
    CE_GEP_WITH_INRANGE_INDEX_OLD = 24
    CE_UNOP = 25
    POISON = 26
    DSO_LOCAL_EQUIVALENT = 27
    INLINEASM_OLD3 = 28
    NO_CFI_VALUE = 29
    INLINEASM = 30
    CE_GEP_WITH_INRANGE = 31
    CE_GEP = 32
    PTRAUTH = 33
    PTRAUTH2 = 34


class MetadataCode(IntEnum):
    """Those that are no `Kind` with a layout."""

    STRING_OLD = 1
    VALUE = 2
    NODE = 3
    NAME = 4
    DISTINCT_NODE = 5
    KIND = 6
    OLD_NODE = 8
    OLD_FN_NODE = 9
    NAMED_NODE = 10
    ATTACHMENT = 11
    STRINGS = 35
    GLOBAL_DECL_ATTACHMENT = 36
    INDEX_OFFSET = 38
    INDEX = 39


class FunctionCode(IntEnum):
    DECLAREBLOCKS = 1
    BINOP = 2
    CAST = 3
    GEP_OLD = 4
    SELECT = 5
    EXTRACTELT = 6
    INSERTELT = 7
    SHUFFLEVEC = 8
    CMP = 9
    RET = 10
    BR = 11
    SWITCH = 12
    INVOKE = 13
    UNREACHABLE = 15
    PHI = 16
    ALLOCA = 19
    LOAD = 20
    VAARG = 23
    STORE_OLD = 24
    EXTRACTVAL = 26
    INSERTVAL = 27
    CMP2 = 28
    VSELECT = 29
    INBOUNDS_GEP_OLD = 30
    INDIRECTBR = 31
    DEBUG_LOC_AGAIN = 33
    CALL = 34
    DEBUG_LOC = 35
    FENCE = 36
    CMPXCHG_OLD = 37
    ATOMICRMW_OLD = 38
    RESUME = 39
    LANDINGPAD_OLD = 40
    LOADATOMIC = 41
    STOREATOMIC_OLD = 42
    GEP = 43
    STORE = 44
    STOREATOMIC = 45
    CMPXCHG = 46
    LANDINGPAD = 47
    CLEANUPRET = 48
    CATCHRET = 49
    CATCHPAD = 50
    CLEANUPPAD = 51
    CATCHSWITCH = 52
    OPERAND_BUNDLE = 55
    UNOP = 56
    CALLBR = 57
    FREEZE = 58
    ATOMICRMW = 59
    BLOCKADDR_USERS = 60
    DEBUG_RECORD_VALUE = 61
    DEBUG_RECORD_DECLARE = 62
    DEBUG_RECORD_ASSIGN = 63
    DEBUG_RECORD_VALUE_SIMPLE = 64
    DEBUG_RECORD_LABEL = 65
    DEBUG_RECORD_DECLARE_VALUE = 66

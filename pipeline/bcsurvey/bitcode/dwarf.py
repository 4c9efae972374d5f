"""DWARF's tags, with LLVM's extensions, its languages, and the `DIFlags` that we look at."""

from enum import IntEnum


class Flag(IntEnum):
    FWD_DECL = 1 << 2
    VIRTUAL = 1 << 5
    ARTIFICIAL = 1 << 6
    VECTOR = 1 << 11
    STATIC_MEMBER = 1 << 12
    BIT_FIELD = 1 << 19


class Tag(IntEnum):
    ARRAY_TYPE = 0x01
    CLASS_TYPE = 0x02
    ENTRY_POINT = 0x03
    ENUMERATION_TYPE = 0x04
    FORMAL_PARAMETER = 0x05
    IMPORTED_DECLARATION = 0x08
    LABEL = 0x0A
    LEXICAL_BLOCK = 0x0B
    MEMBER = 0x0D
    POINTER_TYPE = 0x0F
    REFERENCE_TYPE = 0x10
    COMPILE_UNIT = 0x11
    STRING_TYPE = 0x12
    STRUCTURE_TYPE = 0x13
    SUBROUTINE_TYPE = 0x15
    TYPEDEF = 0x16
    UNION_TYPE = 0x17
    UNSPECIFIED_PARAMETERS = 0x18
    VARIANT = 0x19
    COMMON_BLOCK = 0x1A
    COMMON_INCLUSION = 0x1B
    INHERITANCE = 0x1C
    INLINED_SUBROUTINE = 0x1D
    MODULE = 0x1E
    PTR_TO_MEMBER_TYPE = 0x1F
    SET_TYPE = 0x20
    SUBRANGE_TYPE = 0x21
    WITH_STMT = 0x22
    ACCESS_DECLARATION = 0x23
    BASE_TYPE = 0x24
    CATCH_BLOCK = 0x25
    CONST_TYPE = 0x26
    CONSTANT = 0x27
    ENUMERATOR = 0x28
    FILE_TYPE = 0x29
    FRIEND = 0x2A
    NAMELIST = 0x2B
    NAMELIST_ITEM = 0x2C
    PACKED_TYPE = 0x2D
    SUBPROGRAM = 0x2E
    TEMPLATE_TYPE_PARAMETER = 0x2F
    TEMPLATE_VALUE_PARAMETER = 0x30
    THROWN_TYPE = 0x31
    TRY_BLOCK = 0x32
    VARIANT_PART = 0x33
    VARIABLE = 0x34
    VOLATILE_TYPE = 0x35
    DWARF_PROCEDURE = 0x36
    RESTRICT_TYPE = 0x37
    INTERFACE_TYPE = 0x38
    NAMESPACE = 0x39
    IMPORTED_MODULE = 0x3A
    UNSPECIFIED_TYPE = 0x3B
    PARTIAL_UNIT = 0x3C
    IMPORTED_UNIT = 0x3D
    CONDITION = 0x3F
    SHARED_TYPE = 0x40
    TYPE_UNIT = 0x41
    RVALUE_REFERENCE_TYPE = 0x42
    TEMPLATE_ALIAS = 0x43
    COARRAY_TYPE = 0x44
    GENERIC_SUBRANGE = 0x45
    DYNAMIC_TYPE = 0x46
    ATOMIC_TYPE = 0x47
    CALL_SITE = 0x48
    CALL_SITE_PARAMETER = 0x49
    SKELETON_UNIT = 0x4A
    IMMUTABLE_TYPE = 0x4B
    GNU_TEMPLATE_TEMPLATE_PARAM = 0x4106
    GNU_TEMPLATE_PARAMETER_PACK = 0x4107
    APPLE_PROPERTY = 0x4200
    LLVM_PTRAUTH_TYPE = 0x4300
    LLVM_ANNOTATION = 0x6000

    @property
    def llvm_name(self) -> str:
        vendor, separator, rest = self.name.partition("_")
        prefix = vendor if vendor in ("GNU", "APPLE", "LLVM") else vendor.lower()
        return f"DW_TAG_{prefix}{separator}{rest.lower()}"


# Each language under ComPile's name for it: its DW_LANG codes, and its DW_LNAME code of DWARF 6.
_LANGUAGES = {
    "ada": ((0x03, 0x0D, 0x2E, 0x2F), 0x01),
    "c": ((0x01, 0x02, 0x0C, 0x1D, 0x2C), 0x03),
    "cpp": ((0x04, 0x19, 0x1A, 0x21, 0x2A, 0x2B), 0x04),
    "crystal": ((0x28,), 0x06),
    "d": ((0x13,), 0x07),
    "fortran": ((0x07, 0x08, 0x0E, 0x22, 0x23, 0x2D), 0x09),
    "go": ((0x16,), 0x0A),
    "haskell": ((0x18,), 0x0B),
    "hlsl": ((0x36,), 0x22),
    "julia": ((0x1F,), 0x0D),
    "kotlin": ((0x26,), 0x0E),
    "metal": ((0x3D,), 0x2C),
    "mojo": ((0x33,), 0x1F),
    "objc": ((0x10,), 0x11),
    "objcpp": ((0x11,), 0x12),
    "opencl": ((0x15,), 0x14),
    "rust": ((0x1C,), 0x19),
    "swift": ((0x1E,), 0x1A),
    "zig": ((0x27,), 0x1C),
}
_IS_LNAME = -(1 << 63)
_LANGUAGE_NAMES = {
    code: name for name, (old, new) in _LANGUAGES.items() for code in (*old, _IS_LNAME | new)
}


def language_name(code: int) -> str | None:
    """The name for a compile unit's `language`; None for 0, which stands for no unit."""
    return _LANGUAGE_NAMES.get(code, f"0x{code & 0xFFFF:04x}") if code else None

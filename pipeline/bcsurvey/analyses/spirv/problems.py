"""What can go wrong with a type, and what to do about it. This loads no kernel."""

from enum import IntEnum, auto

OUTCOMES = ("valid", "changed", "extension", "invalid", "fails")


class Problem(IntEnum):
    """In rising order of harm, so that the worst of two is the greater."""

    NONE = 0

    EMPTY_ARRAY_REPLACED = auto()
    INTEGER_WIDENED = auto()
    VARIADIC_DROPPED = auto()
    ARRAY_REPLACED = auto()
    SCALABLE_VECTOR = auto()
    LENGTH_TRUNCATED = auto()

    NEEDS_EXTENSION = auto()
    PRINTF_FORMAT = auto()
    INDIRECT_CALL = auto()

    NO_RULE = auto()

    FLOAT_WIDTH = auto()
    VECTOR_LENGTH = auto()
    POINTER_VECTOR = auto()
    TOO_MANY_MEMBERS = auto()
    NESTED_TOO_DEEP = auto()
    TOO_MANY_PARAMETERS = auto()
    VARIADIC_CALL = auto()
    UNDECLARED_CAPABILITY = auto()
    BAD_PARAMETER = auto()

    ZERO_LENGTH_ARRAY = auto()
    VARIADIC = auto()
    VECTOR_RESULT = auto()
    ADDRESS_SPACE = auto()
    UNAVAILABLE = auto()
    UNSUPPORTED_TYPE = auto()

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")

    @property
    def outcome(self) -> str | None:
        """One of OUTCOMES, or None if it is not known."""
        return _OUTCOME_FROM[max(first for first in _OUTCOME_FROM if first <= self)]

    @property
    def advice(self) -> str:
        return _ADVICE[self]


FIRST_BLOCKING = Problem.NEEDS_EXTENSION
FIRST_FATAL = Problem.ZERO_LENGTH_ARRAY

_OUTCOME_FROM = {
    Problem.NONE: "valid",
    Problem.EMPTY_ARRAY_REPLACED: "changed",
    FIRST_BLOCKING: "extension",
    Problem.NO_RULE: None,
    Problem.FLOAT_WIDTH: "invalid",
    FIRST_FATAL: "fails",
}

_ADVICE = {
    Problem.NONE: "It lowers as it is.",
    Problem.EMPTY_ARRAY_REPLACED: "llc replaces it with a pointer. That is harmless where only its "
    "address is used, as with `extern T a[]` and the vtables that C++ type information refers to.",
    Problem.INTEGER_WIDENED: "llc widens it to 8, 16, 32 or 64 bits. Use one of those widths; "
    "in a kernel, SPV_ALTERA_arbitrary_precision_integers keeps it exact.",
    Problem.VARIADIC_DROPPED: "llc drops `...` from a signature that has a pointer. "
    "Pass the arguments in a struct or an array.",
    Problem.ARRAY_REPLACED: "In a variable that has a zero-length array, llc replaces every array "
    "with a pointer, which changes the layout. Give each array a length.",
    Problem.SCALABLE_VECTOR: "Scalable vectors are not supported, and llc emits one of the "
    "minimum length. Use a fixed length.",
    Problem.LENGTH_TRUNCATED: "llc cuts an array's length to 32 bits. Use a shorter array.",
    Problem.NEEDS_EXTENSION: "It is not part of core SPIR-V.",
    Problem.PRINTF_FORMAT: "Core SPIR-V takes the format of printf only from constant memory, "
    "which is address space 2.",
    Problem.INDIRECT_CALL: "It is called through a pointer, which core SPIR-V cannot do.",
    Problem.NO_RULE: "bcsurvey has no rule for it.",
    Problem.FLOAT_WIDTH: "SPIR-V has floats of 16, 32 and 64 bits only. Use double.",
    Problem.VECTOR_LENGTH: "A vector has 2, 3, 4, 8 or 16 components. Pad or split it.",
    Problem.POINTER_VECTOR: "SPIR-V has no vectors of pointers. Use an array, or do not vectorise.",
    Problem.TOO_MANY_MEMBERS: "A struct has at most 16,383 members. Group them in arrays.",
    Problem.NESTED_TOO_DEEP: "Structs nest at most 255 deep. Flatten some.",
    Problem.TOO_MANY_PARAMETERS: "A function has at most 255 parameters. Pass a struct.",
    Problem.VARIADIC_CALL: "llc drops `...` from the signature, and a call still passes further "
    "arguments. Pass them in a struct or an array.",
    Problem.UNDECLARED_CAPABILITY: "It needs a capability that llc does not declare in this "
    "environment. Use another address space, image format or type.",
    Problem.BAD_PARAMETER: "A parameter of this target extension type is not valid in SPIR-V.",
    Problem.ZERO_LENGTH_ARRAY: "A kernel has no array of length zero, or of a multiple of 2^32. "
    "Give it a length, or reach the elements through a pointer.",
    Problem.VARIADIC: "SPIR-V has no variadic functions. Pass the arguments in a struct or an "
    "array.",
    Problem.VECTOR_RESULT: "llc crashes on a function that returns a scalable vector, or one of "
    "odd or very wide components. Use a fixed length, and 8 to 64 bits.",
    Problem.ADDRESS_SPACE: "Its address space has no storage class in this environment. "
    "Use one that has.",
    Problem.UNAVAILABLE: "It needs a capability or an extension that llc does not offer in this "
    "environment.",
    Problem.UNSUPPORTED_TYPE: "SPIR-V has no such type.",
}

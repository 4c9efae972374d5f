"""What can go wrong with a type or with code, and what to do about it. This loads no kernel."""

from enum import IntEnum, auto

OUTCOMES = ("valid", "changed", "extension", "invalid", "fails")
PASSING = ("valid", "changed")


class Problem(IntEnum):
    """In rising order of harm, so that the worst of two is the greater."""

    NONE = 0

    EMPTY_ARRAY_REPLACED = auto()
    INTEGER_WIDENED = auto()
    VARIADIC_DROPPED = auto()
    ARRAY_REPLACED = auto()
    SCALABLE_VECTOR = auto()
    LENGTH_TRUNCATED = auto()
    VARIABLES_DROPPED = auto()

    NEEDS_EXTENSION = auto()
    PRINTF_FORMAT = auto()
    INDIRECT_CALL = auto()
    BIT_REVERSAL = auto()
    ATOMIC_FLOAT_SUM = auto()
    ATOMIC_FLOAT_BOUND = auto()
    VARIABLE_LENGTH_ARRAY = auto()
    INLINE_ASSEMBLY = auto()

    NO_RULE = auto()
    PRINTF_AT_RISK = auto()

    FLOAT_WIDTH = auto()
    VECTOR_LENGTH = auto()
    POINTER_VECTOR = auto()
    TOO_MANY_MEMBERS = auto()
    NESTED_TOO_DEEP = auto()
    TOO_MANY_PARAMETERS = auto()
    VARIADIC_CALL = auto()
    UNDECLARED_CAPABILITY = auto()
    BAD_PARAMETER = auto()
    BUILTIN_FAULT = auto()
    RETURNED_DECLARATION = auto()
    NONLAZYBIND_CALLEE = auto()
    ARGUMENT_COUNT = auto()
    ATOMIC_POINTER = auto()
    GENERIC_VARIABLE = auto()
    ADDRESS_IN_AGGREGATE = auto()
    CAST_IN_INITIALIZER = auto()
    PRIVATE_ADDRESS = auto()
    FUNCTION_ADDRESS = auto()

    ZERO_LENGTH_ARRAY = auto()
    VARIADIC = auto()
    VECTOR_RESULT = auto()
    ADDRESS_SPACE = auto()
    UNAVAILABLE = auto()
    UNSUPPORTED_TYPE = auto()
    AVAILABLE_EXTERNALLY = auto()
    HIDDEN_DECLARATION = auto()
    EMPTY_MEMSET = auto()
    AGGREGATE_VALUE = auto()
    BOOLEAN_BITCAST = auto()
    SELF_REFERENCE = auto()
    UNSUPPORTED_ATOMIC = auto()
    UNSUPPORTED_INTRINSIC = auto()
    UNSUPPORTED_INSTRUCTION = auto()
    VARIADIC_ACCESS = auto()
    BLOCK_ADDRESS = auto()
    MACHINE_ASSEMBLY = auto()
    MODULE_ASSEMBLY = auto()
    REFUSED = auto()

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")

    @property
    def outcome(self) -> str | None:
        """One of OUTCOMES, or None if it is not known."""
        return _OUTCOME_FROM[max(first for first in _OUTCOME_FROM if first <= self)]

    @property
    def advice(self) -> str:
        return (_OF_TYPES | _OF_CODE)[self]

    @property
    def is_of_code(self) -> bool:
        return self in _OF_CODE


FIRST_BLOCKING = Problem.NEEDS_EXTENSION
UNDECIDED = (Problem.NO_RULE, Problem.PRINTF_AT_RISK)
FIRST_FATAL = Problem.ZERO_LENGTH_ARRAY
NAMES_ITS_SYMBOL = (Problem.UNSUPPORTED_INTRINSIC, Problem.BUILTIN_FAULT)
"""Each function that has one of these is a root cause of its own."""

_OUTCOME_FROM = {
    Problem.NONE: "valid",
    Problem.EMPTY_ARRAY_REPLACED: "changed",
    FIRST_BLOCKING: "extension",
    Problem.NO_RULE: None,
    Problem.FLOAT_WIDTH: "invalid",
    FIRST_FATAL: "fails",
}

_OF_TYPES = {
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

_OF_CODE = {
    Problem.VARIABLES_DROPPED: "llc writes no variables for a module that defines no function. "
    "Join it to the modules that use it, with `llvm-link`.",
    Problem.BIT_REVERSAL: "A kernel reverses bits only with an extension.",
    Problem.ATOMIC_FLOAT_SUM: "Core SPIR-V has no atomic addition of floats.",
    Problem.ATOMIC_FLOAT_BOUND: "Core SPIR-V has no atomic minimum or maximum of floats.",
    Problem.VARIABLE_LENGTH_ARRAY: "Core SPIR-V allocates only single values. "
    "Allocate an array of fixed length.",
    Problem.INLINE_ASSEMBLY: "Core SPIR-V has no inline assembly.",
    Problem.PRINTF_AT_RISK: "llc looks up the format of printf in the module's last function, and "
    "by chance may abort. Enable SPV_EXT_relaxed_printf_string_address_space, or put this "
    "function last.",
    Problem.BUILTIN_FAULT: "llc mistranslates `all` and `any`, and `convert_` between integers of "
    "one width. Test each component's sign for the first two, and use `as_` for the last.",
    Problem.RETURNED_DECLARATION: "llc returns the address of a variable that is only declared "
    "with the wrong type. Join its definition to the module, with `llvm-link`.",
    Problem.NONLAZYBIND_CALLEE: "llc takes the address of a `nonlazybind` function that is called. "
    "Run `opt -passes=forceattrs -force-remove-attribute=nonlazybind`.",
    Problem.ARGUMENT_COUNT: "The call has more or fewer arguments than the function has "
    "parameters. Make them agree.",
    Problem.ATOMIC_POINTER: "SPIR-V has no atomic exchange of pointers. Exchange an integer.",
    Problem.GENERIC_VARIABLE: "No variable may lie in the generic address space, 4. "
    "Put it in address space 1.",
    Problem.ADDRESS_IN_AGGREGATE: "llc casts a variable's address inside a constant aggregate, "
    "which may hold no cast. Store the address at run time.",
    Problem.CAST_IN_INITIALIZER: "llc mistranslates a cast between address spaces in an "
    "initialiser. Store the address at run time.",
    Problem.PRIVATE_ADDRESS: "A variable of address space 0 exists only inside functions, so no "
    "constant can hold its address. Put it in address space 1.",
    Problem.FUNCTION_ADDRESS: "Core SPIR-V cannot take the address of a function. "
    "Call it directly.",
    Problem.AVAILABLE_EXTERNALLY: "llc crashes on an `available_externally` body. "
    "Run `opt -passes=elim-avail-extern`.",
    Problem.HIDDEN_DECLARATION: "llc cannot import a function of hidden visibility. Give it "
    "default visibility, or join its definition to the module, with `llvm-link`.",
    Problem.EMPTY_MEMSET: "llc stops at a `memset` of no bytes. Run `opt -passes=instcombine`.",
    Problem.AGGREGATE_VALUE: "llc crashes on a `phi`, `select` or `freeze` of a struct or an "
    "array. Choose each member on its own.",
    Problem.BOOLEAN_BITCAST: "A vector of booleans has no bits in SPIR-V. "
    "Extract its components, or do not vectorise.",
    Problem.SELF_REFERENCE: "llc crashes on a variable whose initialiser holds its own address. "
    "Store the address at run time.",
    Problem.UNSUPPORTED_ATOMIC: "SPIR-V lacks this atomic operation. Use a loop over `cmpxchg`.",
    Problem.UNSUPPORTED_INTRINSIC: "llc has no translation for this intrinsic. With "
    "`--spv-allow-unknown-intrinsics=NAME` it imports a function, which you must then provide.",
    Problem.UNSUPPORTED_INSTRUCTION: "llc cannot translate `asm goto`, or the call of an ifunc.",
    Problem.VARIADIC_ACCESS: "SPIR-V has no variadic functions. Pass the arguments in a struct or "
    "an array.",
    Problem.BLOCK_ADDRESS: "SPIR-V cannot take the address of a label. Use a `switch`.",
    Problem.MACHINE_ASSEMBLY: "This inline assembly names another processor's registers. "
    "Write it in the source language.",
    Problem.MODULE_ASSEMBLY: "llc cannot read module-level assembly for SPIR-V. Remove it.",
    Problem.REFUSED: "LLVM does not load the module; see its finding `llvm-refuses-module`.",
}

"""What llc does with the functions that it knows by name. This loads no kernel.

A name that ends in `*` is a prefix. The first rule that fits holds.
"""

from enum import IntEnum, auto
from typing import NamedTuple

from bcsurvey.analyses.spirv.problems import Problem
from bcsurvey.analyses.spirv.vocabulary import Need


class Check(IntEnum):
    """What more decides whether a rule holds for a call, or how the call uses its types."""

    ALWAYS = 0
    PRINTF = auto()
    SPLIT = auto()  # In a shader, llc cuts its long vectors into shorter ones.
    INTEGER_ARGUMENT = auto()
    SAME_INTEGER_TYPE = auto()
    LONG_RESULT = auto()
    ZERO_LENGTH = auto()


class Callee(NamedTuple):
    names: str
    problem: Problem = Problem.NONE  # With `needs`, only while an extension among them is missing.
    needs: int = 0
    check: Check = Check.ALWAYS


_LOWERED = """
    abs acos annotation arithmetic.fence asin assume atan atan2 bswap ceil copysign cos cosh ctlz
    ctpop cttz dbg debugtrap donothing eh.typeid.for exp exp2 expect experimental.constrained.fadd
    experimental.constrained.fcmp experimental.constrained.fcmps experimental.constrained.fdiv
    experimental.constrained.fma experimental.constrained.fmul experimental.constrained.frem
    experimental.constrained.fsub experimental.constrained.ldexp experimental.constrained.sqrt
    experimental.convergence experimental.noalias.scope.decl fabs floor fptosi.sat
    fptoui.sat fshl fshr instrprof invariant is.constant is.fpclass launder.invariant.group lifetime
    llround load.relative log log10 log2 lround maximum maxnum memcpy memmove minimum minnum modf
    nearbyint objectsize pow powi ptr.annotation rint round roundeven sadd.sat scmp sideeffect sin
    sinh smax smin smul.with.overflow spv sqrt ssub.sat strip.invariant.group tan tanh trap trunc
    uadd.sat uadd.with.overflow ubsantrap ucmp umax umin umul.with.overflow usub.sat
    usub.with.overflow va_end var.annotation vector.reduce
"""

# Without `llvm.`. A name stands for itself and for all that go on after a dot.
INTRINSICS = (
    Callee(_LOWERED),
    Callee("fma fmuladd", check=Check.SPLIT),
    Callee("memset", Problem.EMPTY_MEMSET, check=Check.ZERO_LENGTH),
    Callee(
        "stacksave stackrestore",
        Problem.VARIABLE_LENGTH_ARRAY,
        Need.VariableLengthArrayINTEL | Need.SPV_INTEL_variable_length_array,
    ),
    Callee(
        "bitreverse", Problem.BIT_REVERSAL, Need.BitInstructions | Need.SPV_KHR_bit_instructions
    ),
    Callee("va_start va_copy", Problem.VARIADIC_ACCESS),
    Callee("*", Problem.UNSUPPORTED_INTRINSIC),
)

# OpenCL's, without the mangling around them. llc knows these two even if there is none.
UNMANGLED_BUILTINS = (
    Callee("printf __spirv_ocl_printf", check=Check.PRINTF),
    Callee("__translate_sampler_initializer", needs=Need.LiteralSampler),
)
BUILTINS = (
    Callee("vload_half* vloada_half* vstore_half* vstorea_half*", needs=Need.Float16Buffer),
    Callee("work_group_barrier sub_group_barrier"),
    Callee("work_group_* sub_group_reduce_* sub_group_scan_*", needs=Need.Groups),
    Callee("atom_* atomic_*", needs=Need.Int64Atomics, check=Check.LONG_RESULT),
    Callee("all any", Problem.BUILTIN_FAULT, check=Check.INTEGER_ARGUMENT),
    Callee("convert_*", Problem.BUILTIN_FAULT, check=Check.SAME_INTEGER_TYPE),
)

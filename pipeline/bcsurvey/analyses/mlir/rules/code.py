"""What each release of MLIR keeps of a module's code, and which intrinsics it knows.

These follow `ModuleImport`, and the lists that TableGen writes for it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from bcsurvey.analyses.mlir.rules.problems import Intrinsic


@dataclass(frozen=True)
class CodeRules:
    """Attributes and kinds of symbol go by the names of their members in `bitcode`."""

    intrinsics: Mapping[str, Intrinsic]  # By name, without `llvm.` and the types.
    other_intrinsics: Intrinsic
    conventions: frozenset[int]  # Any other becomes C.
    needs_names: str  # The kinds of symbol.
    layout_entries: str  # Those that are kept.
    parameter_attributes: str  # Those that are kept, of results too.
    call_attributes: str  # Those of a call as a whole that are kept.
    last_attribute: str  # Its LLVM cannot read bitcode that has a later one.
    keeps_argument_attributes: bool  # A call's, like a function's.
    keeps_assumptions: bool  # The bundles of `llvm.assume`.
    keeps_triple: bool


ABI_ATTRIBUTES = (
    "by_val in_alloca in_reg nest preallocated s_ext struct_ret swift_async swift_error swift_self"
    " z_ext"
)
"""Without one of these an argument is passed in another way."""

_INTEGER_REDUCTIONS = "add and mul or smax smin umax umin xor"
_REGISTERS = "cluster.ctaid cluster.nctaid clusterid ctaid nclusterid nctaid ntid tid"
_LISTED_19 = {
    "": "abs annotation bitreverse bswap ceil copysign cos ctlz ctpop cttz debugtrap eh.typeid.for"
    " exp exp2 expect expect.with.probability fabs floor fma fmuladd fshl fshr get.active.lane.mask"
    " invariant.end invariant.start is.constant is.fpclass lifetime.end lifetime.start llrint"
    " llround log log10 log2 lrint lround maximum maxnum memcpy memcpy.inline memmove memset"
    " minimum minnum nearbyint pow powi prefetch ptr.annotation rint round roundeven sadd.sat"
    " sadd.with.overflow sin smax smin smul.with.overflow sqrt ssa.copy sshl.sat ssub.sat"
    " ssub.with.overflow stackrestore stacksave threadlocal.address trap trunc uadd.sat"
    " uadd.with.overflow ubsantrap umax umin umul.with.overflow ushl.sat usub.sat"
    " usub.with.overflow va_copy va_end va_start var.annotation vscale",
    "coro.": "align begin end free id promise save size suspend",
    "experimental.": "stepvector vp.strided.load vp.strided.store vector.deinterleave2"
    " vector.extract vector.insert vector.interleave2",
    "masked.": "compressstore expandload gather load scatter store",
    "matrix.": "column.major.load column.major.store multiply transpose",
    "vector.": "deinterleave2 extract insert interleave2",
    "vector.reduce.": f"{_INTEGER_REDUCTIONS} fadd fmax fmaximum fmin fminimum fmul",
    "vp.": "add and ashr fadd fdiv fma fmul fmuladd fneg fpext fptosi fptoui fptrunc frem fsub"
    " inttoptr load lshr merge mul or ptrtoint sdiv select sext shl sitofp srem store sub trunc"
    " udiv uitofp urem xor zext",
    "vp.reduce.": f"{_INTEGER_REDUCTIONS} fadd fmax fmin fmul",
    "nvvm.": "rcp.approx.ftz.f",
    "nvvm.read.ptx.sreg.": "clock clock64 cluster.ctarank cluster.nctarank laneid warpsize",
    **{f"nvvm.read.ptx.sreg.{register}.": "x y z" for register in _REGISTERS.split()},
}
_SPECIAL = {
    "assume": Intrinsic.ASSUME,
    "coro.resume": Intrinsic.UNINVOKABLE,
    "experimental.constrained.fptrunc": Intrinsic.READS_METADATA,
    "experimental.noalias.scope.decl": Intrinsic.READS_METADATA,
    "global_ctors": Intrinsic.CONSTRUCTORS,
    "global_dtors": Intrinsic.CONSTRUCTORS,
}

CODE_19 = CodeRules(
    intrinsics={
        prefix + name: Intrinsic.ORDINARY
        for prefix, names in _LISTED_19.items()
        for name in names.split()
    }
    | _SPECIAL,
    other_intrinsics=Intrinsic.UNLISTED,
    conventions=frozenset({0, *range(8, 21), *range(64, 102)} - {12, 73, 74, 85, 89}),
    needs_names="function variable",
    layout_entries="e E A G P S f i p",
    parameter_attributes="alignment alloc_align allocated_pointer by_val byref dereferenceable"
    " dereferenceable_or_null elementtype in_alloca in_reg nest no_alias no_capture nofree non_null"
    " noundef preallocated read_none read_only returned s_ext stack_alignment struct_ret writeonly"
    " z_ext",
    call_attributes="",
    last_attribute="initializes",
    keeps_argument_attributes=False,
    keeps_assumptions=False,
    keeps_triple=False,
)

CODE_22 = replace(
    CODE_19,
    intrinsics={
        **_SPECIAL,
        "experimental.constrained.fpext": Intrinsic.READS_METADATA,
        "experimental.constrained.sitofp": Intrinsic.READS_METADATA,
        "experimental.constrained.uitofp": Intrinsic.READS_METADATA,
        "experimental.deoptimize": Intrinsic.NEEDS_BUNDLE,
        "experimental.gc.statepoint": Intrinsic.STATEPOINT,
        "experimental.guard": Intrinsic.NEEDS_BUNDLE,
    },
    other_intrinsics=Intrinsic.ORDINARY,
    needs_names="alias function ifunc",
    layout_entries=f"{CODE_19.layout_entries} Fi Fn m n",
    parameter_attributes=f"{CODE_19.parameter_attributes} range",
    call_attributes="always_inline argmemonly convergent inaccessiblemem_only"
    " inaccessiblemem_or_argmemonly inline_hint memory no_inline no_unwind read_none read_only"
    " willreturn writeonly",
    last_attribute="no_create_undef_or_poison",
    keeps_argument_attributes=True,
    keeps_assumptions=True,
    keeps_triple=True,
)

"""What lowering works on, and the steps that its rules are written in."""

from bcsurvey.analyses.spirv.lowering.pool import Pool, abandon, intern
from bcsurvey.analyses.spirv.problems import FIRST_FATAL, Problem
from bcsurvey.analyses.spirv.vocabulary import EXTENSIONS, Op
from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.batch import Batch
from bcsurvey.graph.walk import Walker
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector, inlined, kernel


class Target(Struct):
    is_shader: bool
    available: int  # Need
    enabled: int  # Need: the extensions that are available and configured.


class Lowered(Row):
    """What became of a type. All of it covers the parts held by value, and no pointee."""

    needs: I64  # Need
    result: I32  # In the pool; NONE if llc fails or the outcome is not known.
    culprit: I32  # The type where `problem` arises,
    blamed: I32  # and the position of the part that leads there; NONE if it is this type.
    struct_depth: I32
    innermost: I32  # What a chain of typed pointers ends in; else the type itself.
    problem: U8  # Problem: the worst.
    own_problem: U8
    is_done: bool
    depends_on_stage: bool
    is_empty_array: bool  # Or an array of those.
    holds_empty_array: bool


class ForwardPointer(Row):
    result: I32
    pointee: I32  # A type.


class Lowerer(Struct):
    """Lowers types for one stage and access qualifier, so no nested lowering can get others."""

    batch: Batch
    target: Target
    pool: Pool
    stage: int  # Stage
    access: int  # AccessQualifier
    replaces_arrays: bool  # As SPIRVLegalizeZeroSizeArrays does.
    omits_valid_functions: bool  # Their instructions are many, and a scan never shows them.
    walker: Walker

    types_begin: int  # Of the module that is being lowered,
    lowered: Vector[Lowered]  # what became of each of its types,
    forward: Vector[ForwardPointer]  # its pointers that came before their pointees,
    byte: int  # and its instructions for i8
    word: int  # and i32.

    type: int  # The one that a rule is working on.


@inlined
def lowered_of(lowerer: Lowerer, type_id: int) -> Lowered:
    return lowerer.lowered[type_id - lowerer.types_begin]


@inlined
def current(lowerer: Lowerer) -> Lowered:
    return lowered_of(lowerer, lowerer.type)


@inlined
def part_result(lowerer: Lowerer, position: int) -> int:
    """What a sub-element of the current type became, or NONE."""
    return lowered_of(lowerer, sub_type(lowerer.batch, lowerer.type, position)).result


@kernel
def report(lowerer: Lowerer, problem: int) -> None:
    """Gives the current type a problem of its own."""
    lowered = current(lowerer)
    lowered.own_problem = max(lowered.own_problem, problem)
    if problem > lowered.problem:
        lowered.problem, lowered.culprit, lowered.blamed = problem, lowerer.type, NONE


@inlined
def problem_of_needing(target: Target, needs: int) -> int:
    if needs & ~target.available:
        return Problem.UNAVAILABLE
    return Problem.NEEDS_EXTENSION if needs & EXTENSIONS & ~target.enabled else Problem.NONE


@inlined
def require(lowerer: Lowerer, needs: int) -> None:
    current(lowerer).needs |= needs
    problem = problem_of_needing(lowerer.target, needs)
    if problem != Problem.NONE:
        report(lowerer, problem)


@kernel
def emit(lowerer: Lowerer, opcode: int, needs: int) -> None:
    """Makes the current type the instruction whose operands have been appended to the pool."""
    lowered, row = current(lowerer), lowerer.batch.types[lowerer.type]
    require(lowerer, needs)
    if lowered.problem >= FIRST_FATAL:
        lowered.result = NONE
        abandon(lowerer.pool)
    else:
        # llc leaves CPacked out of shaders.
        is_packed = row.is_packed and opcode == Op.OpTypeStruct and not lowerer.target.is_shader
        lowered.result = intern(lowerer.pool, opcode, needs, is_packed)


@kernel
def constant(lowerer: Lowerer, value: int) -> int:
    """A 32-bit constant for the current type, in the form of the lowerer's stage."""
    current(lowerer).depends_on_stage = True
    lowerer.pool.operands.append(lowerer.word)
    lowerer.pool.operands.append(value)
    return intern(lowerer.pool, lowerer.stage, 0, False)

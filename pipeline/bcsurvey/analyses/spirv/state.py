"""What lowering works on, and the steps that its rules are written in."""

from collections.abc import Iterable

from bcsurvey.analyses.spirv.pool import Pool, append, discard_last, intern, intern_last
from bcsurvey.analyses.spirv.problems import FIRST_FATAL, Problem
from bcsurvey.analyses.spirv.vocabulary import AVAILABLE, EXTENSIONS, Need, Op, needs_named
from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.batch import Batch
from bcsurvey.graph.components import ComponentSearch
from bcsurvey.graph.walk import Mark, Walker
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector, inlined, kernel


class Target(Struct):
    is_shader: bool
    available: int  # Need
    enabled: int  # Need: the extensions that are available and configured.


def new_target(environment: str, extensions: Iterable[str]) -> Target:
    available = AVAILABLE[environment]
    enabled = needs_named(extensions) & available
    return Target(is_shader=environment == "vulkan", available=available, enabled=enabled)


class Lowered(Row):
    """What became of a type. All of it covers the parts held by value, and no pointee."""

    needs: I64  # Need
    result: I32  # In the pool; NONE if llc fails or the outcome is not known.
    culprit: I32  # The type whose own problem is `problem`,
    blamed: I32  # and the position of the part that leads there; NONE if it is this type.
    struct_depth: I32
    innermost: I32  # What a chain of typed pointers ends in, if it is kept; else the type itself.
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
    lowered: Vector[Lowered]  # By type; set only for those that the walker has entered.
    cycles: ComponentSearch
    is_cyclic: Vector[bool]  # By type, once the search has explored it.
    forward: Vector[ForwardPointer]  # Whose pointees are still to be lowered.
    type: int  # The one that a rule is working on.


@inlined
def current(lowerer: Lowerer) -> Lowered:
    return lowerer.lowered[lowerer.type]


@inlined
def is_done(lowerer: Lowerer, type_id: int) -> bool:
    return lowerer.walker.marks[type_id] == Mark.SEEN and lowerer.lowered[type_id].is_done


@inlined
def part_result(lowerer: Lowerer, position: int) -> int:
    """What a sub-element of the current type became, or NONE."""
    return lowerer.lowered[sub_type(lowerer.batch, lowerer.type, position)].result


@kernel
def report(lowerer: Lowerer, problem: int) -> None:
    """Gives the current type a problem of its own."""
    lowered = current(lowerer)
    lowered.own_problem = max(lowered.own_problem, problem)
    if problem > lowered.problem:
        lowered.problem, lowered.culprit, lowered.blamed = problem, lowerer.type, NONE


@kernel
def problem_of_needing(target: Target, needs: int) -> int:
    if needs & ~target.available:
        return Problem.UNAVAILABLE
    return Problem.NEEDS_EXTENSION if needs & EXTENSIONS & ~target.enabled else Problem.NONE


@kernel
def require(lowerer: Lowerer, needs: int) -> None:
    current(lowerer).needs |= needs
    report(lowerer, problem_of_needing(lowerer.target, needs))


@kernel
def emit(lowerer: Lowerer, opcode: int, needs: int) -> None:
    """Makes the current type the instruction whose operands have been appended to the pool."""
    pool, lowered, row = lowerer.pool, current(lowerer), lowerer.batch.types[lowerer.type]
    require(lowerer, needs)
    added = append(pool, opcode, needs)
    # llc leaves CPacked out of shaders.
    added.is_packed = opcode == Op.OpTypeStruct and row.is_packed and not lowerer.target.is_shader
    if opcode == Op.OpTypeOpaque:
        added.name = row.name
    is_whole = lowered.problem < FIRST_FATAL
    for index in range(added.references_begin, added.references_end):
        is_whole &= pool.references[index] != NONE
    if is_whole:
        lowered.result = intern_last(pool)
    else:
        lowered.result = NONE
        discard_last(pool)


@kernel
def plain_integer(pool: Pool, width: int) -> int:
    """The type of 8 or of 32 bits."""
    pool.literals.append(width)
    pool.literals.append(0)
    return intern(pool, Op.OpTypeInt, Need.Int8 if width == 8 else 0)


@kernel
def constant(lowerer: Lowerer, value: int) -> int:
    """A 32-bit constant for the current type, in the form of the lowerer's stage."""
    current(lowerer).depends_on_stage = True
    integer = plain_integer(lowerer.pool, 32)
    lowerer.pool.references.append(integer)
    lowerer.pool.literals.append(value)
    return intern(lowerer.pool, lowerer.stage, 0)

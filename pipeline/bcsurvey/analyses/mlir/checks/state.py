"""What the checks of a module's code share."""

from bcsurvey.analyses.mlir.ledger import blame_code, lose
from bcsurvey.analyses.mlir.roots.blocks import Blocks, is_reached
from bcsurvey.analyses.mlir.trip.reach import Reach
from bcsurvey.bitcode.batch import Batch
from bcsurvey.kernels import I32, NONE, U8, Row, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import IntMap


class ConstantFrame(Row):
    value: I32
    part: I32


class Code(Struct):
    batch: Batch
    reach: Reach  # For its rules and its ledger.
    blocks: Blocks
    intrinsics: Vector[U8]  # An Intrinsic for each global of the batch.
    group_fates: Vector[U8]  # A set of Fate for each attribute group of the batch.
    list_fates: Vector[U8]  # The same for NONE, and then for each attribute list.
    symbol: int  # The global in hand.
    constructor_lists: int  # How many have been met.
    bundle: int  # The next one.
    forwarded: IntMap  # The invokes whose result a phi takes.
    node_problems: IntMap  # Of the lists met so far, which many may share.
    addressed_blocks: IntMap
    type_users: Vector[I32]  # By type of the module: a global that uses it, or NONE.

    has_bad_constants: bool  # If not, no use of a constant needs a look.
    base: int  # The module's first value.
    marks: Vector[U8]  # By value, from `base`: the Problem of a constant, or a mark of the walk.
    is_tangled: Vector[U8]  # By value too: it leads to a cycle.
    tangled: Vector[I32]  # Those that the walk in hand has found.
    rewalks: int  # How many more may be walked again.
    stack: Vector[ConstantFrame]


@inlined
def applies(code: Code, problem: int) -> bool:
    return code.reach.rules.applies[problem] != 0


@kernel
def report(code: Code, problem: int, instruction: int, detail: int) -> None:
    """Blames the global in hand, unless the profile has no such problem or the code is dead."""
    if not applies(code, problem):
        return
    if instruction == NONE or is_reached(code.blocks, code.batch, code.symbol, instruction):
        blame_code(code.reach.ledger, code.batch, problem, code.symbol, instruction, detail)
        lose(code.reach.ledger, code.reach.rules.problem_losses[problem], NONE)

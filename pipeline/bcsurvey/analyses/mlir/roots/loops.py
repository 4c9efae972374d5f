"""Which `llvm.loop` nodes MLIR keeps."""

from bcsurvey.analyses.mlir.rules.recipes import Use, meaning
from bcsurvey.analyses.mlir.trip.reach import Reach
from bcsurvey.bitcode.access import element, kind_of, length, string_of
from bcsurvey.bitcode.batch import Attachment
from bcsurvey.bitcode.kinds import Kind, Opcode
from bcsurvey.kernels import NONE, kernel
from bcsurvey.models.tbaa.formats import operand


@kernel
def is_kept_loop(reach: Reach, attachment: Attachment) -> bool:
    """As `LoopMetadataConversion`: itself, up to two locations, and known hints, once each."""
    batch, loop = reach.batch, attachment.node
    seen = locations = 0
    for index in range(1, length(batch, loop)):
        item = element(batch, loop, index)
        if kind_of(batch, item) == Kind.LOCATION:
            locations += 1
        else:
            name = string_of(batch, operand(batch, item, 0))
            use, number = meaning(reach.rules, reach.words, batch, name)
            if use != Use.LOOP_HINT or seen >> number & 1:
                return False
            seen |= 1 << number
        if locations > 2:
            return False
    branch = attachment.instruction
    is_on_branch = branch != NONE and batch.instructions[branch].opcode == Opcode.BR
    return is_on_branch and operand(batch, loop, 0) == loop

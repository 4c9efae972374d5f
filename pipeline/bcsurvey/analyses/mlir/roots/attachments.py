"""What becomes of the metadata that is no debug info."""

from bcsurvey.analyses.mlir.results.ledger import lose_named
from bcsurvey.analyses.mlir.roots.blocks import Blocks, is_live, order_blocks
from bcsurvey.analyses.mlir.rules.losses import Lost
from bcsurvey.analyses.mlir.rules.recipes import Use, meaning
from bcsurvey.analyses.mlir.trip.reach import Reach
from bcsurvey.bitcode.access import element, integer, kind_of, length, string_of
from bcsurvey.bitcode.batch import Attachment, Global, Module
from bcsurvey.bitcode.kinds import AttachmentKind, GlobalKind, Kind, NamedKind, Opcode
from bcsurvey.kernels import NONE, inlined, kernel
from bcsurvey.kernels.hashing import IntMap, map_put
from bcsurvey.models.tbaa.formats import operand

DEBUG_INFO_VERSION = 3


@kernel
def take_attachments(reach: Reach, blocks: Blocks, owner: Global, loops: IntMap) -> None:
    """Enters those that are lost in the ledger, and the loops that are kept in `loops`."""
    for index in range(owner.attachments_begin, owner.attachments_end):
        attachment = reach.batch.attachments[index]
        if attachment.kind in (AttachmentKind.DBG, AttachmentKind.TBAA):
            continue
        loss = _loss_of(reach, attachment, owner.kind == GlobalKind.FUNCTION)
        if loss == NONE and attachment.kind == AttachmentKind.LLVM_LOOP:
            map_put(loops, attachment.instruction, attachment.node)
        elif loss != NONE and not reach.rules.is_lossless:
            order_blocks(blocks, reach.batch, owner)
            if attachment.instruction == NONE or is_live(blocks, attachment.instruction):
                lose_named(reach.ledger, loss, attachment.name)


@kernel
def take_named_metadata(reach: Reach, module: Module) -> None:
    for index in range(module.named_begin, module.named_end):
        named = reach.batch.named[index]
        if named.kind != NamedKind.LLVM_DBG_CU and _use_of(reach, named.name) != Use.KEPT:
            lose_named(reach.ledger, Lost.NAMED_METADATA, named.name)


@kernel
def debug_info_version(reach: Reach, module: Module) -> int:
    """The module flag, or 0 if there is none."""
    batch = reach.batch
    for index in range(module.named_begin, module.named_end):
        flag = batch.named[index].node
        is_flag = batch.named[index].kind == NamedKind.LLVM_MODULE_FLAGS
        if (
            is_flag
            and _use_of(reach, string_of(batch, operand(batch, flag, 1))) == Use.VERSION_FLAG
        ):
            return integer(batch, operand(batch, flag, 2))
    return 0


@inlined
def _loss_of(reach: Reach, attachment: Attachment, is_in_function: bool) -> int:
    """A `Lost`, or NONE if the attachment is kept."""
    batch = reach.batch
    opcode = NONE
    if attachment.instruction != NONE:
        opcode = batch.instructions[attachment.instruction].opcode
    if attachment.kind == AttachmentKind.LLVM_LOOP:
        is_kept = opcode == Opcode.BR and _is_known_loop(reach, attachment.node)
        return NONE if is_kept else Lost.OPTIMISATION_ATTACHMENT
    use, number = meaning(reach.rules, reach.words, batch, attachment.name)
    if use == Use.PROFILE:
        form = _use_of(reach, string_of(batch, operand(batch, attachment.node, 0)))
        if opcode == NONE:
            is_kept = form == Use.ENTRY_COUNT and length(batch, attachment.node) == 2
        else:
            is_kept = form == Use.BRANCH_WEIGHTS and opcode <= Opcode.CALLBR
        return NONE if is_kept else Lost.OPTIMISATION_ATTACHMENT
    if use == Use.KEPT and is_in_function:
        return NONE
    return number if use == Use.LOST_ATTACHMENT else Lost.OTHER_ATTACHMENT


@inlined
def _is_known_loop(reach: Reach, loop: int) -> bool:
    """As `LoopMetadataConversion`: itself, up to two locations, and known hints, once each."""
    batch = reach.batch
    seen = locations = 0
    for index in range(1, length(batch, loop)):
        item = element(batch, loop, index)
        if kind_of(batch, item) == Kind.LOCATION:
            locations += 1
        else:
            use, number = meaning(
                reach.rules, reach.words, batch, string_of(batch, operand(batch, item, 0))
            )
            if use != Use.LOOP_HINT or seen >> number & 1:
                return False
            seen |= 1 << number
        if locations > 2:
            return False
    return operand(batch, loop, 0) == loop


@inlined
def _use_of(reach: Reach, string: int) -> int:
    return meaning(reach.rules, reach.words, reach.batch, string)[0]

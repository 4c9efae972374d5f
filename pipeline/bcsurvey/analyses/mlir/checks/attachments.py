"""What becomes of the metadata that is neither debug info nor TBAA."""

from bcsurvey.analyses.mlir.checks.state import Code, applies
from bcsurvey.analyses.mlir.ledger import blame_code, lose_named
from bcsurvey.analyses.mlir.roots.blocks import is_reached
from bcsurvey.analyses.mlir.roots.loops import is_kept_loop
from bcsurvey.analyses.mlir.rules.losses import Lost
from bcsurvey.analyses.mlir.rules.problems import Problem
from bcsurvey.analyses.mlir.rules.recipes import Use, meaning
from bcsurvey.bitcode.access import element, integer, is_integer, length, string_of
from bcsurvey.bitcode.batch import Attachment, Batch, Module
from bcsurvey.bitcode.ir_access import module_flag
from bcsurvey.bitcode.kinds import AttachmentKind, GlobalKind, NamedKind, Opcode
from bcsurvey.kernels import NONE, inlined, kernel
from bcsurvey.kernels.hashing import map_clear, map_get, map_put
from bcsurvey.models.tbaa.formats import operand

_AHEAD = 8  # In attachments.


@kernel
def check_attachments(code: Code, module: Module) -> None:
    map_clear(code.node_problems)
    name, use, number = NONE, 0, 0
    for index in range(module.attachments_begin, module.attachments_end):
        attachment = code.batch.attachments[index]
        if attachment.kind in (AttachmentKind.DBG, AttachmentKind.TBAA):
            continue
        coming = code.batch.attachments[min(index + _AHEAD, module.attachments_end - 1)]
        code.batch.instructions.prefetch(coming.instruction)
        if attachment.name != name:
            name = attachment.name
            use, number = meaning(code.reach.rules, code.reach.words, code.batch, name)
        loss = _loss_of(code, attachment, use, number)
        if loss != NONE and _is_imported(code, attachment):
            lose_named(code.reach.ledger, loss, name)
        elif loss == NONE and use != Use.KEPT and attachment.instruction != NONE:
            _check_kept(code, attachment, use)


@kernel
def check_named_metadata(code: Code, module: Module) -> None:
    batch, ledger = code.batch, code.reach.ledger
    for index in range(module.named_begin, module.named_end):
        named = batch.named[index]
        if named.kind != NamedKind.LLVM_DBG_CU and _use_of(code, named.name) != Use.KEPT:
            lose_named(ledger, Lost.NAMED_METADATA, named.name)
            continue
        _, key, value = module_flag(batch, index)
        is_small = is_integer(batch, value) and -(1 << 31) <= integer(batch, value) < 1 << 32
        is_plain = key == NONE or is_small or string_of(batch, value) != NONE
        if not is_plain and _use_of(code, key) != Use.KEPT:
            lose_named(ledger, Lost.MODULE_FLAG, key)


@inlined
def _is_imported(code: Code, attachment: Attachment) -> bool:
    instruction = attachment.instruction
    return instruction == NONE or is_reached(code.blocks, code.batch, attachment.owner, instruction)


@inlined
def _loss_of(code: Code, attachment: Attachment, use: int, number: int) -> int:
    """A `Lost`, or NONE if the attachment is kept."""
    batch = code.batch
    if use == Use.LOST_ATTACHMENT:
        return number
    if attachment.kind == AttachmentKind.LLVM_LOOP:
        return NONE if is_kept_loop(code.reach, attachment) else Lost.OPTIMISATION_ATTACHMENT
    if use == Use.PROFILE:
        form = _use_of(code, string_of(batch, operand(batch, attachment.node, 0)))
        if attachment.instruction == NONE:
            is_kept = form == Use.ENTRY_COUNT and length(batch, attachment.node) == 2
        else:
            opcode = batch.instructions[attachment.instruction].opcode
            is_kept = form == Use.BRANCH_WEIGHTS and opcode <= Opcode.CALLBR
        return NONE if is_kept else Lost.OPTIMISATION_ATTACHMENT
    is_known = use in (Use.KEPT, Use.ALIAS_SCOPES, Use.ACCESS_GROUPS)
    is_in_function = batch.globals[attachment.owner].kind == GlobalKind.FUNCTION
    return NONE if is_known and is_in_function else Lost.OTHER_ATTACHMENT


@inlined
def _check_kept(code: Code, attachment: Attachment, use: int) -> None:
    batch, node = code.batch, attachment.node
    problem: int = Problem.NONE
    if use == Use.PROFILE:
        opcode = batch.instructions[attachment.instruction].opcode
        weights = length(batch, node) - 1 - (string_of(batch, operand(batch, node, 1)) != NONE)
        if opcode == Opcode.INVOKE and weights == 1:
            problem = Problem.WEIGHT_COUNT
        elif opcode == Opcode.SWITCH or (opcode in (Opcode.BR, Opcode.INVOKE) and weights == 2):
            problem = _list_problem(code, node, use)
    elif use == Use.ACCESS_GROUPS or (
        use == Use.ALIAS_SCOPES and applies(code, Problem.NAMED_ALIAS_SCOPE)
    ):
        problem = _list_problem(code, node, use)
    # Scopes and groups are imported up front, even those of dead code.
    if applies(code, problem) and (use != Use.PROFILE or _is_imported(code, attachment)):
        owner, instruction = attachment.owner, attachment.instruction
        blame_code(code.reach.ledger, batch, problem, owner, instruction, NONE).node = node


@kernel
def _list_problem(code: Code, node: int, use: int) -> int:
    """Many instructions may share a long list, so each is read once."""
    problem = map_get(code.node_problems, node << 8 | use)
    if problem != NONE:
        return problem
    batch, count = code.batch, length(code.batch, node)
    fine = 0
    for index in range(count):
        item = element(batch, node, index)
        if use == Use.PROFILE:
            fine += integer(batch, item) != 0
        elif use == Use.ACCESS_GROUPS:
            fine += _is_access_group(batch, item)
        else:
            fine += _names_itself(batch, item) and _names_itself(batch, operand(batch, item, 1))
    if use == Use.PROFILE:
        problem = Problem.ZERO_WEIGHTS if fine == 0 else Problem.NONE
    elif use == Use.ACCESS_GROUPS:
        is_fine = fine == count if count > 0 else _is_access_group(batch, node)
        problem = Problem.NONE if is_fine else Problem.ACCESS_GROUP
    else:
        problem = Problem.NONE if fine == count else Problem.NAMED_ALIAS_SCOPE
    map_put(code.node_problems, node << 8 | use, problem)
    return problem


@inlined
def _is_access_group(batch: Batch, node: int) -> bool:
    return node != NONE and length(batch, node) == 0 and batch.metadata[node].is_distinct


@inlined
def _names_itself(batch: Batch, node: int) -> bool:
    return node != NONE and operand(batch, node, 0) == node


@inlined
def _use_of(code: Code, string: int) -> int:
    return meaning(code.reach.rules, code.reach.words, code.batch, string)[0]

"""Which TBAA MLIR refuses, as in `ModuleImport::processTBAAMetadata`."""

from enum import IntEnum

from bcsurvey.analyses.mlir.results.ledger import Problem
from bcsurvey.bitcode.access import length, string_of
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import AttachmentKind
from bcsurvey.kernels import I32, NONE, U8, Struct, Vector, inlined, kernel
from bcsurvey.models.tbaa.formats import Format, operand, tag_format
from bcsurvey.models.tbaa.verifier import Verifier, drops_tags


class _Mark(IntEnum):
    UNSEEN = 0
    ON_PATH = 1
    ACCEPTED = 2


class AliasTypes(Struct):
    verifier: Verifier
    base: int
    marks: Vector[U8]  # By metadata, from `base`.
    stack: Vector[I32]
    has_nameless_root: bool


@kernel
def tbaa_problem(types: AliasTypes, batch: Batch, index: int, needs_root_names: bool) -> int:
    """The Problem with a module's TBAA."""
    module = batch.modules[index]
    types.base = module.metadata_begin
    types.marks.assign(module.metadata_end - types.base, _Mark.UNSEEN)
    types.has_nameless_root = False
    problem: int = Problem.NONE
    for row in range(module.attachments_begin, module.attachments_end):
        attachment = batch.attachments[row]
        is_tag = attachment.kind == AttachmentKind.TBAA and attachment.instruction != NONE
        if is_tag and types.marks[attachment.node - types.base] != _Mark.ACCEPTED:
            problem = _problem_of(types, batch, attachment.node)
            if problem != Problem.NONE:
                break
    if problem == Problem.NONE and types.has_nameless_root and needs_root_names:
        problem = Problem.NAMELESS_TBAA_ROOT
    # After one invalid tag LLVM's reader drops them all, and MLIR sees none.
    if problem != Problem.NONE and drops_tags(types.verifier, batch, index):
        return Problem.NONE
    return problem


@inlined
def _problem_of(types: AliasTypes, batch: Batch, tag: int) -> int:
    """Every node under a tag must be a root or start with a name, and none may be on a cycle."""
    if tag_format(batch, tag) == Format.SIZE_AWARE:
        return Problem.SIZE_AWARE_TBAA
    stack, marks, graph = types.stack, types.marks, batch.metadata_graph
    stack.clear()
    stack.append(tag)
    while len(stack) > 0:
        node = stack.last()
        if marks[node - types.base] != _Mark.UNSEEN:
            marks[stack.pop() - types.base] = _Mark.ACCEPTED
            continue
        marks[node - types.base] = _Mark.ON_PATH
        if node != tag and string_of(batch, operand(batch, node, 0)) == NONE:
            if length(batch, node) > 1:
                return Problem.UNSUPPORTED_TBAA
            types.has_nameless_root = True
        for edge in range(graph.offsets[node], graph.offsets[node + 1]):
            if marks[graph.targets[edge] - types.base] == _Mark.ON_PATH:
                return Problem.UNSUPPORTED_TBAA
            stack.append(graph.targets[edge])
    return Problem.NONE

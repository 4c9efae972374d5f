"""Which TBAA MLIR refuses, as in `ModuleImport::processTBAAMetadata`."""

from enum import IntEnum

from bcsurvey.analyses.mlir.ledger import Problem
from bcsurvey.analyses.tbaa.formats import Format, tag_format
from bcsurvey.analyses.tbaa.verifier import Verifier, drops_tags
from bcsurvey.bitcode.access import element, length, string_of
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import AttachmentKind
from bcsurvey.kernels import I32, NONE, U8, Struct, Vector, entry, inlined


class _Mark(IntEnum):
    UNSEEN = 0
    ON_PATH = 1
    ACCEPTED = 2


class Refusals(Struct):
    problems: Vector[U8]  # By module.
    verifier: Verifier
    marks: Vector[U8]  # By metadata.
    stack: Vector[I32]


@entry
def find_refusals(refusals: Refusals, batch: Batch) -> None:
    refusals.marks.assign(len(batch.metadata), _Mark.UNSEEN)
    refusals.problems.clear()
    for index in range(len(batch.modules)):
        module = batch.modules[index]
        problem: int = Problem.NONE
        for row in range(module.attachments_begin, module.attachments_end):
            attachment = batch.attachments[row]
            is_tag = attachment.kind == AttachmentKind.TBAA and attachment.instruction != NONE
            if is_tag and refusals.marks[attachment.node] != _Mark.ACCEPTED:
                problem = _problem_of(refusals, batch, attachment.node)
                if problem != Problem.NONE:
                    break
        # After one invalid tag LLVM's reader drops them all, and MLIR sees none.
        if problem != Problem.NONE and drops_tags(refusals.verifier, batch, index):
            problem = Problem.NONE
        refusals.problems.append(problem)


@inlined
def _problem_of(refusals: Refusals, batch: Batch, tag: int) -> int:
    """Every node under a tag must be a root or start with a name, and none may be on a cycle."""
    if tag_format(batch, tag) == Format.SIZE_AWARE:
        return Problem.SIZE_AWARE_TBAA
    stack, marks, graph = refusals.stack, refusals.marks, batch.metadata_graph
    stack.clear()
    stack.append(tag)
    while len(stack) > 0:
        node = stack.last()
        if marks[node] != _Mark.UNSEEN:
            marks[stack.pop()] = _Mark.ACCEPTED
            continue
        marks[node] = _Mark.ON_PATH
        is_nameless = length(batch, node) > 1 and string_of(batch, element(batch, node, 0)) == NONE
        if is_nameless and node != tag:
            return Problem.UNSUPPORTED_TBAA
        for edge in range(graph.offsets[node], graph.offsets[node + 1]):
            if marks[graph.targets[edge]] == _Mark.ON_PATH:
                return Problem.UNSUPPORTED_TBAA
            stack.append(graph.targets[edge])
    return Problem.NONE

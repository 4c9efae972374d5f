"""Adds the cause of a finding, with its place in the source."""

from bcsurvey.analyses.spirv.tables.rows import Cause, Results
from bcsurvey.bitcode.access import file_of, reference, scalar
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import AttachmentKind, Field, GlobalKind
from bcsurvey.kernels import NONE, inlined, kernel


@kernel
def add_cause(results: Results, problem: int, user: int, instruction: int) -> Cause:
    batch, cause = results.uses.batch, results.causes.push()
    cause.module, cause.problem = len(results.modules) - 1, problem
    cause.user, cause.row, cause.symbol = name_of(batch, user), NONE, NONE
    cause.file, cause.line = place_of(batch, user, instruction)
    return cause


@inlined
def name_of(batch: Batch, symbol: int) -> int:
    return NONE if symbol == NONE else batch.globals[symbol].name


@kernel
def place_of(batch: Batch, user: int, instruction: int) -> tuple[int, int]:
    """The file's string and the line of an instruction, or else of its global; or NONE twice."""
    if instruction != NONE and batch.instructions[instruction].line:
        row = batch.instructions[instruction]
        if file_of(batch, row.scope) != NONE:
            return file_of(batch, row.scope), row.line
    if user == NONE:
        return NONE, NONE
    owner = batch.globals[user]
    node = owner.subprogram
    if owner.kind == GlobalKind.VARIABLE:
        for index in range(owner.attachments_begin, owner.attachments_end):
            if batch.attachments[index].kind == AttachmentKind.DBG:
                node = reference(batch, batch.attachments[index].node, Field.VAR)
    file = file_of(batch, node)
    return file, NONE if file == NONE else scalar(batch, node, Field.LINE)

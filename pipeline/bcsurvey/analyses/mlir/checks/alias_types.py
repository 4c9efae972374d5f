"""Which TBAA MLIR refuses or merges, as in `ModuleImport::processTBAAMetadata`."""

from bcsurvey.analyses.mlir.ledger import blame_code, lose
from bcsurvey.analyses.mlir.rules.problems import Problem
from bcsurvey.analyses.mlir.trip.reach import Reach
from bcsurvey.kernels import I32, NONE, Struct, Vector, inlined, kernel
from bcsurvey.models.tbaa.formats import Format, operand
from bcsurvey.models.tbaa.model import Model, Summary


class AliasTypes(Struct):
    model: Model
    uses: Vector[I32]  # By type of the module: a Use that leads to it, or NONE.
    nameless_roots: Vector[I32]


@kernel
def check_tbaa(types: AliasTypes, reach: Reach, module: int) -> None:
    model, summary = types.model, types.model.summaries[module]
    if summary.invalid_tags > 0:  # Then LLVM's reader drops them all, and MLIR sees none.
        return
    types.uses.assign(summary.types_end - summary.types_begin, NONE)
    for use in range(summary.uses_begin, summary.uses_end):
        tag = model.tags[model.uses[use].tag]
        if tag.format == Format.SIZE_AWARE:
            _blame(types, reach, Problem.SIZE_AWARE_TBAA, use, tag.node)
            return
        _mark(types, summary, tag.base, use)
        _mark(types, summary, tag.access, use)
    _check_types(types, reach, summary)
    roots = types.nameless_roots
    is_fatal = reach.rules.applies[Problem.NAMELESS_TBAA_ROOT] != 0
    problem = Problem.NAMELESS_TBAA_ROOT if is_fatal else Problem.MERGED_TBAA_ROOTS
    for index in range(len(roots) if is_fatal or len(roots) > 1 else 0):
        use = types.uses[roots[index] - summary.types_begin]
        _blame(types, reach, problem, use, model.types[roots[index]].node)


@inlined
def _mark(types: AliasTypes, summary: Summary, row: int, use: int) -> None:
    if row != NONE:
        types.uses[row - summary.types_begin] = use


@inlined
def _check_types(types: AliasTypes, reach: Reach, summary: Summary) -> None:
    """One sweep does, as a type comes after those of its fields."""
    types.nameless_roots.clear()
    for index in range(summary.types_end - 1, summary.types_begin - 1, -1):
        row, use = types.model.types[index], types.uses[index - summary.types_begin]
        if use == NONE:
            continue
        if row.is_damaged or operand(reach.batch, row.node, 0) == row.node:
            _blame(types, reach, Problem.UNSUPPORTED_TBAA, use, row.node)
            continue
        if row.name == NONE:
            types.nameless_roots.append(index)
        for field in range(row.fields_begin, row.fields_end):
            _mark(types, summary, types.model.fields[field].type, use)


@kernel
def _blame(types: AliasTypes, reach: Reach, problem: int, use: int, node: int) -> None:
    row = types.model.uses[use]
    blame_code(reach.ledger, reach.batch, problem, row.function, row.instruction, NONE).node = node
    lose(reach.ledger, reach.rules.problem_losses[problem], NONE)

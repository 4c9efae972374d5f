"""Gathers the rows of the types that a module uses."""

from bcsurvey.analyses.spirv.lowering.order import holds_parts
from bcsurvey.analyses.spirv.lowering.state import Lowerer, lowered_of
from bcsurvey.analyses.spirv.problems import FIRST_FATAL, Problem
from bcsurvey.analyses.spirv.tables.causes import add_cause
from bcsurvey.analyses.spirv.tables.rows import ModuleResult, Results
from bcsurvey.analyses.spirv.usage.ledger import Uses, is_listed, usage_of, way_of
from bcsurvey.analyses.spirv.vocabulary import EXTENSIONS
from bcsurvey.bitcode.access import sub_type, sub_type_count
from bcsurvey.bitcode.batch import Module
from bcsurvey.kernels import I32, NONE, Vector, inlined, kernel

_LONGEST_PATH = 32
"""A longer path ends in NONE. With no limit, a chain of types would take quadratic space."""

_LACKS_EXTENSION = (Problem.NEEDS_EXTENSION, Problem.PRINTF_FORMAT, Problem.INDIRECT_CALL)


@kernel
def add_types(results: Results, module: Module, totals: ModuleResult) -> None:
    uses = results.uses
    results.reported_extensions = 0
    for type_id in range(module.types_begin, module.types_end):
        if usage_of(uses, type_id).ways:
            lowerer = _worse_lowerer(uses, type_id)
            totals.types += 1
            totals.stage_dependent_types += lowered_of(lowerer, type_id).depends_on_stage
            if is_listed(lowerer, type_id) or usage_of(uses, type_id).problem != Problem.NONE:
                _add_type(results, lowerer, type_id)


@inlined
def _worse_lowerer(uses: Uses, type_id: int) -> Lowerer:
    """Of the ways in which a type is used, the one that turns out worse."""
    plain, legalized, ways = uses.plain, uses.legalized, usage_of(uses, type_id).ways
    if ways == way_of(plain):
        return plain
    is_worse = lowered_of(legalized, type_id).problem > lowered_of(plain, type_id).problem
    return legalized if is_worse or ways == way_of(legalized) else plain


@kernel
def _add_type(results: Results, lowerer: Lowerer, type_id: int) -> None:
    batch, begin, row = lowerer.batch, lowerer.types_begin, results.types.push()
    lowered, usage = lowered_of(lowerer, type_id), usage_of(results.uses, type_id)
    row.module, row.type, row.type_id = len(results.modules) - 1, type_id, type_id - begin
    row.name, row.arrays_replaced = batch.types[type_id].name, lowerer.replaces_arrays
    row.needs, row.depends_on_stage = lowered.needs | usage.needs, lowered.depends_on_stage
    row.problem, row.culprit_id, row.blamed_id = max(usage.problem, lowered.problem), NONE, NONE
    if row.problem != Problem.NONE:
        row.culprit_id = row.type_id
        if lowered.problem == row.problem and lowered.blamed != NONE:
            row.culprit_id = lowered.culprit - begin
            row.blamed_id = sub_type(batch, type_id, lowered.blamed) - begin
            _add_path(results.paths, lowerer, type_id)
        _add_causes(results, lowerer, type_id)
    row.result = NONE if row.problem >= FIRST_FATAL else lowered.result
    row.match_class = NONE if row.result == NONE else lowerer.pool.entries[row.result].match_class
    if holds_parts(lowerer, type_id):
        for position in range(sub_type_count(batch, type_id)):
            part = sub_type(batch, type_id, position)
            if is_listed(lowerer, part):
                results.parts.append(part - begin)
    row.path_end, row.parts_end = len(results.paths), len(results.parts)


@inlined
def _add_path(paths: Vector[I32], lowerer: Lowerer, type_id: int) -> None:
    for step in range(_LONGEST_PATH + 1):
        position = lowered_of(lowerer, type_id).blamed
        if position == NONE:
            break
        paths.append(position if step < _LONGEST_PATH else NONE)
        type_id = sub_type(lowerer.batch, type_id, position)


@kernel
def _add_causes(results: Results, lowerer: Lowerer, type_id: int) -> None:
    lowered, usage = lowered_of(lowerer, type_id), usage_of(results.uses, type_id)
    problem = max(lowered.own_problem, usage.problem)
    if problem != Problem.NONE and problem not in _LACKS_EXTENSION:
        _add_cause(results, type_id, problem, 0)
    lacking = EXTENSIONS & lowerer.target.available & ~lowerer.target.enabled
    lacking &= (lowered.needs | usage.needs) & ~results.reported_extensions
    results.reported_extensions |= lacking
    while lacking:
        extension = lacking & -lacking
        lacking ^= extension
        reason = problem if problem in _LACKS_EXTENSION else Problem.NEEDS_EXTENSION
        _add_cause(results, type_id, reason, extension)


@kernel
def _add_cause(results: Results, type_id: int, problem: int, extension: int) -> None:
    usage = usage_of(results.uses, type_id)
    cause = add_cause(results, problem, usage.first_user, usage.first_instruction)
    cause.row, cause.extension = len(results.types) - 1, extension

"""Surveys each module of a batch, and gathers the rows of its tables."""

from bcsurvey.analyses.spirv.packing import pack
from bcsurvey.analyses.spirv.problems import FIRST_BLOCKING, FIRST_FATAL, Problem
from bcsurvey.analyses.spirv.state import Lowerer
from bcsurvey.analyses.spirv.uses import (
    Uses,
    begin_batch,
    begin_module,
    holds_parts,
    is_listed,
    usage_of,
    visit_global,
)
from bcsurvey.analyses.spirv.vocabulary import EXTENSIONS
from bcsurvey.bitcode.access import file_of, scalar, sub_type, sub_type_count
from bcsurvey.bitcode.kinds import Field, GlobalKind
from bcsurvey.graph.walk import Mark
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector, entry, inlined, kernel

LONGEST_PATH = 32
"""A longer path ends in NONE. With no limit, a chain of types would take quadratic space."""

_LACKS_EXTENSION = (Problem.NEEDS_EXTENSION, Problem.PRINTF_FORMAT, Problem.INDIRECT_CALL)


class ModuleResult(Row):
    needs: I64
    packed_end: I32
    types: I32
    stage_dependent_types: I32
    blocked_functions: I32
    problem: U8


class TypeResult(Row):
    needs: I64
    module: I32
    type: I32
    culprit: I32
    blamed: I32  # A type.
    result: I32
    match_class: I32
    path_end: I32
    parts_end: I32
    problem: U8
    depends_on_stage: bool
    arrays_replaced: bool


class User(Row):
    module: I32
    user: I32
    listed_end: I32


class Cause(Row):
    """A type with a problem of its own, or the first type that lacks some extension."""

    extension: I64  # Need, or 0.
    line: I64
    module: I32
    type: I32
    file: I32  # String: with `line`, where a function that uses it is.
    problem: U8


class Results(Struct):
    uses: Uses
    modules: Vector[ModuleResult]
    types: Vector[TypeResult]
    paths: Vector[I32]
    parts: Vector[I32]
    users: Vector[User]
    causes: Vector[Cause]
    packed: Vector[U8]
    reported_extensions: int  # Those that have a cause in the last module.


@entry
def survey_batch(results: Results) -> None:
    begin_batch(results.uses)
    for index in range(len(results.uses.batch.modules)):
        _survey_module(results, index)


@kernel
def _survey_module(results: Results, index: int) -> None:
    uses, module, totals = results.uses, results.uses.batch.modules[index], results.modules.push()
    begin_module(uses, module)
    results.reported_extensions = 0
    for user in range(module.globals_begin, module.globals_end):
        listed_before = len(uses.listed)
        visit_global(uses, user)
        totals.problem = max(totals.problem, uses.worst)
        is_blocked = uses.worst >= FIRST_BLOCKING and uses.worst != Problem.NO_RULE
        if is_blocked and uses.batch.globals[user].kind == GlobalKind.FUNCTION:
            totals.blocked_functions += 1
        if len(uses.listed) > listed_before:
            row = results.users.push()
            row.module, row.user, row.listed_end = index, user, len(uses.listed)
    totals.needs = uses.needs & uses.plain.lowerer.target.available
    for type_id in range(module.types_begin, module.types_end):
        if usage_of(uses, type_id).first_user != NONE:
            lowerer = _worse_lowerer(uses, type_id)
            totals.types += 1
            totals.stage_dependent_types += lowerer.lowered[type_id].depends_on_stage
            if is_listed(lowerer, type_id) or usage_of(uses, type_id).problem != Problem.NONE:
                _add_type(results, lowerer, type_id)
                _add_causes(results, lowerer, type_id)
    pack(uses.batch, uses.plain.lowerer.pool, results.packed)
    totals.packed_end = len(results.packed)


@inlined
def _worse_lowerer(uses: Uses, type_id: int) -> Lowerer:
    """Of the ways in which a type is used, the one that turns out worse."""
    plain, legalized = uses.plain.lowerer, uses.legalized.lowerer
    if uses.legalized.reached.marks[type_id] == Mark.UNSEEN:
        return plain
    if uses.plain.reached.marks[type_id] == Mark.UNSEEN:
        return legalized
    is_worse = legalized.lowered[type_id].problem > plain.lowered[type_id].problem
    return legalized if is_worse else plain


@kernel
def _add_type(results: Results, lowerer: Lowerer, type_id: int) -> None:
    batch, lowered, usage = lowerer.batch, lowerer.lowered[type_id], usage_of(results.uses, type_id)
    row = results.types.push()
    row.module, row.type = len(results.modules) - 1, type_id
    row.needs, row.depends_on_stage = lowered.needs | usage.needs, lowered.depends_on_stage
    row.arrays_replaced = lowerer.replaces_arrays
    if usage.problem > lowered.problem:
        row.problem, row.culprit, row.blamed = usage.problem, type_id, NONE
    else:
        row.problem, row.culprit = lowered.problem, lowered.culprit
        row.blamed = sub_type(batch, type_id, lowered.blamed)
        _add_path(results.paths, lowerer, type_id)
    row.result = NONE if row.problem >= FIRST_FATAL else lowered.result
    row.match_class = NONE if row.result == NONE else lowerer.pool.entries[row.result].match_class
    if holds_parts(lowerer, type_id):
        for position in range(sub_type_count(batch, type_id)):
            part = sub_type(batch, type_id, position)
            if is_listed(lowerer, part):
                results.parts.append(part)
    row.path_end, row.parts_end = len(results.paths), len(results.parts)


@inlined
def _add_path(paths: Vector[I32], lowerer: Lowerer, type_id: int) -> None:
    for step in range(LONGEST_PATH + 1):
        position = lowerer.lowered[type_id].blamed
        if position == NONE:
            break
        paths.append(position if step < LONGEST_PATH else NONE)
        type_id = sub_type(lowerer.batch, type_id, position)


@kernel
def _add_causes(results: Results, lowerer: Lowerer, type_id: int) -> None:
    lowered, usage = lowerer.lowered[type_id], usage_of(results.uses, type_id)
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
    batch, cause = results.uses.batch, results.causes.push()
    subprogram = batch.globals[usage_of(results.uses, type_id).first_user].subprogram
    cause.module, cause.type = len(results.modules) - 1, type_id
    cause.problem, cause.extension = problem, extension
    cause.file = file_of(batch, subprogram)
    cause.line = NONE if cause.file == NONE else scalar(batch, subprogram, Field.LINE)

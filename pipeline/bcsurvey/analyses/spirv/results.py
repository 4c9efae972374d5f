"""Surveys each module of a batch, and gathers the rows of its tables."""

from bcsurvey.analyses.spirv.lowering import begin_module, holds_parts, lower_module
from bcsurvey.analyses.spirv.packing import pack
from bcsurvey.analyses.spirv.pool import classify, clear
from bcsurvey.analyses.spirv.problems import FIRST_BLOCKING, FIRST_FATAL, Problem
from bcsurvey.analyses.spirv.state import Lowerer, lowered_of
from bcsurvey.analyses.spirv.usage import Uses, begin_uses, is_listed, usage_of, way_of
from bcsurvey.analyses.spirv.uses import visit_global
from bcsurvey.analyses.spirv.vocabulary import EXTENSIONS
from bcsurvey.bitcode.access import file_of, scalar, sub_type, sub_type_count
from bcsurvey.bitcode.batch import Module
from bcsurvey.bitcode.kinds import Field, GlobalKind
from bcsurvey.graph import walk
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector, entry, inlined, kernel

_LONGEST_PATH = 32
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
    type: I32  # In the batch.
    name: I32  # String.
    type_id: I32  # This, the next two and the parts count from the module's first type.
    culprit_id: I32
    blamed_id: I32
    result: I32
    match_class: I32
    path_end: I32
    parts_end: I32
    problem: U8
    depends_on_stage: bool
    arrays_replaced: bool


class User(Row):
    module: I32
    name: I32  # String.
    listed_end: I32
    kind: U8  # GlobalKind


class Cause(Row):
    """A type with a problem of its own, or the first type that lacks some extension."""

    extension: I64  # Need, or 0.
    line: I64
    row: I32  # In `Results.types`.
    user: I32  # String: the name of a global that uses it,
    file: I32  # and with `line`, where that is.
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
    uses, pool = results.uses, results.uses.plain.pool
    walk.reset(uses.plain.walker)
    walk.reset(uses.legalized.walker)
    for index in range(len(uses.batch.modules)):
        module, totals = uses.batch.modules[index], results.modules.push()
        clear(pool)
        lower_module(uses.plain, module)
        begin_module(uses.legalized, module)
        begin_uses(uses, module)
        _add_users(results, module, totals)
        classify(pool)
        _add_types(results, module, totals)
        pack(pool, results.packed)
        totals.packed_end = len(results.packed)


@kernel
def _add_users(results: Results, module: Module, totals: ModuleResult) -> None:
    uses = results.uses
    for user in range(module.globals_begin, module.globals_end):
        listed_before, row = len(uses.listed), uses.batch.globals[user]
        visit_global(uses, user)
        totals.problem = max(totals.problem, uses.worst)
        is_blocked = uses.worst >= FIRST_BLOCKING and uses.worst != Problem.NO_RULE
        if is_blocked and row.kind == GlobalKind.FUNCTION:
            totals.blocked_functions += 1
        if len(uses.listed) > listed_before:
            added = results.users.push()
            added.module, added.listed_end = len(results.modules) - 1, len(uses.listed)
            added.name, added.kind = row.name, row.kind
    totals.needs = uses.needs & uses.plain.target.available


@kernel
def _add_types(results: Results, module: Module, totals: ModuleResult) -> None:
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
    batch, cause = results.uses.batch, results.causes.push()
    user = batch.globals[usage_of(results.uses, type_id).first_user]
    cause.row, cause.user = len(results.types) - 1, user.name
    cause.problem, cause.extension = problem, extension
    cause.file = file_of(batch, user.subprogram)
    cause.line = NONE if cause.file == NONE else scalar(batch, user.subprogram, Field.LINE)

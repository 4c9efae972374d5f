"""Surveys each module of a batch, and gathers the rows of its tables."""

from bcsurvey.analyses.spirv.code.instructions import find_type_traits
from bcsurvey.analyses.spirv.code.pointees import has_untyped_pointer
from bcsurvey.analyses.spirv.code.state import begin_visit, block, spread_to_users, symbol_of
from bcsurvey.analyses.spirv.code.visit import visit_global
from bcsurvey.analyses.spirv.lowering.order import begin_module, lower_module
from bcsurvey.analyses.spirv.lowering.packing import pack
from bcsurvey.analyses.spirv.lowering.pool import classify, clear
from bcsurvey.analyses.spirv.names import Word, word_of
from bcsurvey.analyses.spirv.problems import FIRST_BLOCKING, UNDECIDED, Problem
from bcsurvey.analyses.spirv.tables.causes import add_cause, name_of, place_of
from bcsurvey.analyses.spirv.tables.rows import ModuleResult, Results
from bcsurvey.analyses.spirv.tables.types import add_types
from bcsurvey.analyses.spirv.usage.ledger import begin_user, begin_uses, prepare_uses, uses_bytes
from bcsurvey.analyses.spirv.vocabulary import Need
from bcsurvey.bitcode.attribute_kinds import FUNCTION_SLOT
from bcsurvey.bitcode.batch import Batch, Global, Module
from bcsurvey.bitcode.ir_access import attribute_group, has_body
from bcsurvey.bitcode.kinds import GlobalKind
from bcsurvey.graph import walk
from bcsurvey.kernels import NONE, entry, inlined, kernel
from bcsurvey.models.prefetching import (
    prefetch_globals,
    prefetch_metadata,
    prefetch_text,
    prefetch_types,
    prefetch_values,
)

_KERNEL_CONVENTIONS = (71, 76, 91)  # ptx_kernel, spir_kernel and amdgpu_kernel.


@entry
def survey_batch(results: Results) -> None:
    uses, pool = results.uses, results.uses.plain.pool
    walk.reset(uses.plain.walker)
    walk.reset(uses.legalized.walker)
    prepare_uses(uses)
    find_type_traits(results.visit)
    for index in range(len(uses.batch.modules)):
        module, totals = uses.batch.modules[index], results.modules.push()
        first_function = len(results.functions)
        prefetch_types(uses.batch, module)
        prefetch_globals(uses.batch, module)
        prefetch_text(uses.batch, module)
        prefetch_values(uses.batch, module)
        prefetch_metadata(uses.batch, module)
        clear(pool)
        lower_module(uses.plain, module)
        begin_module(uses.legalized, module)
        begin_uses(uses, module)
        begin_visit(results.visit, module)
        _add_users(results, module, totals)
        _judge_whole(results, module, totals, len(results.functions) > first_function)
        _complete_functions(results, first_function)
        _add_blockers(results)
        classify(pool)
        add_types(results, module, totals)
        pack(pool, results.packed)
        totals.packed_end = len(results.packed)


@kernel
def _add_users(results: Results, module: Module, totals: ModuleResult) -> None:
    uses = results.uses
    for user in range(module.globals_begin, module.globals_end):
        listed_before, row = len(uses.listed), uses.batch.globals[user]
        visit_global(results.visit, user)
        totals.problem = max(totals.problem, uses.worst.problem)
        if has_body(row):
            _add_function(results, user)
            problem = uses.worst.problem
            totals.blocked_functions += problem >= FIRST_BLOCKING and problem not in UNDECIDED
        if len(uses.listed) > listed_before:
            added = results.users.push()
            added.module, added.listed_end = len(results.modules) - 1, len(uses.listed)
            added.name, added.kind = row.name, row.kind


@kernel
def _judge_whole(results: Results, module: Module, totals: ModuleResult, has_body: bool) -> None:
    uses, visit = results.uses, results.visit
    begin_user(uses, NONE)
    totals.needs = uses.needs & uses.plain.target.available
    if not has_body:  # llc writes variables only as it translates a function.
        totals.problem, totals.needs = Problem.NONE, 0
        visit.blockers.clear()
        if _defines_variable(uses.batch, module):
            block(visit, Problem.VARIABLES_DROPPED, NONE)
    elif totals.needs & Need.Int8 and not (uses_bytes(uses) or has_untyped_pointer(visit, module)):
        totals.needs &= ~Need.Int8
    if module.inline_asm != NONE:
        block(visit, Problem.MODULE_ASSEMBLY, NONE)
    totals.problem = max(totals.problem, uses.worst.problem)
    if results.is_refused[len(results.modules) - 1]:
        totals.problem = Problem.REFUSED


@inlined
def _defines_variable(batch: Batch, module: Module) -> bool:
    for index in range(module.globals_begin, module.globals_end):
        row = batch.globals[index]
        if row.kind == GlobalKind.VARIABLE and row.is_definition and not row.is_intrinsic:
            return True
    return False


@inlined
def _add_function(results: Results, function: int) -> None:
    uses, worst, row = results.uses, results.uses.worst, results.functions.push()
    row.module, row.function = len(results.modules) - 1, function
    row.name, row.symbol = name_of(uses.batch, function), name_of(uses.batch, worst.symbol)
    row.is_kernel = _is_kernel(results, uses.batch.globals[function])
    row.problem = worst.problem
    row.type_id = NONE if worst.type == NONE else worst.type - uses.types_begin
    row.file = row.line = NONE
    if worst.problem != Problem.NONE:
        row.file, row.line = place_of(uses.batch, function, worst.instruction)


@inlined
def _is_kernel(results: Results, function: Global) -> bool:
    batch = results.uses.batch
    is_shader = results.uses.plain.target.is_shader
    group = attribute_group(batch, function.attributes, FUNCTION_SLOT) if is_shader else NONE
    if group != NONE:
        row = batch.attribute_groups[group]
        for index in range(row.attributes_begin, row.attributes_end):
            if word_of(batch, batch.attributes[index].key) == Word.SHADER:
                return True
    return function.calling_convention in _KERNEL_CONVENTIONS


@kernel
def _complete_functions(results: Results, first: int) -> None:
    spread_to_users(results.visit)
    for index in range(first, len(results.functions)):
        row = results.functions[index]
        symbol = symbol_of(results.visit, row.function)
        row.problem_with_callees, row.culprit = symbol.problem, NONE
        if results.modules.last().problem == Problem.REFUSED:
            row.problem = row.problem_with_callees = Problem.REFUSED
            row.symbol = row.type_id = row.file = row.line = NONE
        elif symbol.problem > row.problem:
            row.culprit = name_of(results.uses.batch, symbol.culprit)


@kernel
def _add_blockers(results: Results) -> None:
    for index in range(len(results.visit.blockers)):
        blocker = results.visit.blockers[index]
        cause = add_cause(results, blocker.problem, blocker.user, blocker.instruction)
        cause.extension = blocker.extension
        cause.symbol = name_of(results.uses.batch, blocker.symbol)

"""Takes a module's globals in MLIR's order, with their initialisers and their code."""

from bcsurvey.analyses.mlir.checks.attachments import check_attachments, check_named_metadata
from bcsurvey.analyses.mlir.checks.attributes import check_function_attributes
from bcsurvey.analyses.mlir.checks.constants import (
    check_addressed_blocks,
    check_initializer,
    check_operands,
    survey_constants,
)
from bcsurvey.analyses.mlir.checks.instructions import check_convention, check_instructions
from bcsurvey.analyses.mlir.checks.state import Code, applies, report
from bcsurvey.analyses.mlir.checks.struct_names import check_struct_names
from bcsurvey.analyses.mlir.ledger import has_text, lose
from bcsurvey.analyses.mlir.rules.losses import Lost
from bcsurvey.analyses.mlir.rules.problems import Intrinsic, Problem
from bcsurvey.analyses.mlir.rules.recipes import is_among
from bcsurvey.bitcode.batch import Global, Module
from bcsurvey.bitcode.ir_access import constant_part, global_of, part_count, value_kind
from bcsurvey.bitcode.kinds import GlobalKind, ValueKind
from bcsurvey.bitcode.properties import DllStorage, Linkage, ThreadLocal
from bcsurvey.kernels import NONE, inlined, kernel

_CONSTRUCTOR_LISTS = 2  # Only a damaged module has more, which might all share a long initialiser.


@kernel
def check_code(code: Code, module: Module) -> None:
    batch = code.batch
    code.bundle = module.bundles_begin
    code.symbol = NONE
    code.constructor_lists = 0
    if has_text(batch, module.inline_asm):
        report(code, Problem.DROPPED_MODULE_ASM, NONE, NONE)
    if has_text(batch, module.triple) and not code.reach.rules.keeps_triple:
        lose(code.reach.ledger, Lost.TRIPLE, NONE)
    check_named_metadata(code, module)
    check_attachments(code, module)
    if applies(code, Problem.STRUCT_NAME):
        check_struct_names(code, module)
    survey_constants(code, module)
    nameless = 0
    for index in range(module.globals_begin, module.globals_end):
        nameless += _lacks_name(code, batch.globals[index])
    for index in range(module.globals_begin, module.globals_end):
        code.symbol = index
        if nameless > 0 and _lacks_name(code, batch.globals[index]):
            problem = Problem.NAMELESS_SYMBOLS if nameless > 1 else Problem.NAMELESS_SYMBOL
            report(code, problem, NONE, NONE)
        _check_symbol(code, batch.globals[index])


@inlined
def _lacks_name(code: Code, symbol: Global) -> bool:
    must_have = is_among(code.reach.rules.named_kinds, symbol.kind)
    return must_have and not has_text(code.batch, symbol.name)


@inlined
def _check_symbol(code: Code, symbol: Global) -> None:
    intrinsic = code.intrinsics[code.symbol]
    _check_properties(code, symbol)
    if symbol.kind >= GlobalKind.ALIAS and applies(code, Problem.DROPPED_ALIAS):
        if symbol.linkage not in (Linkage.INTERNAL, Linkage.PRIVATE):
            report(code, Problem.DROPPED_ALIAS, NONE, NONE)
    elif intrinsic == Intrinsic.CONSTRUCTORS:
        code.constructor_lists += 1
        if code.constructor_lists <= _CONSTRUCTOR_LISTS:
            report(code, _constructor_problem(code, symbol), NONE, NONE)
    elif symbol.kind in (GlobalKind.VARIABLE, GlobalKind.ALIAS):
        check_initializer(code, symbol.initializer)
    elif symbol.kind == GlobalKind.FUNCTION and intrinsic == Intrinsic.NONE:
        check_convention(code, symbol.calling_convention, NONE)
        check_function_attributes(code, symbol)
        check_instructions(code, symbol)
        if code.addressed_blocks.count > 0:
            check_addressed_blocks(code, symbol)
        if code.has_bad_constants:
            check_operands(code, symbol)


@inlined
def _check_properties(code: Code, symbol: Global) -> None:
    if symbol.thread_local > ThreadLocal.GENERALDYNAMIC:
        lose(code.reach.ledger, Lost.TLS_MODEL, NONE)
    is_variable = symbol.kind == GlobalKind.VARIABLE
    if is_variable and symbol.thread_local != ThreadLocal.NO and symbol.unnamed_address != 0:
        report(code, Problem.UNNAMED_THREAD_LOCAL, NONE, NONE)  # Printed in an order not parsed.
    if symbol.dll_storage != DllStorage.DEFAULT:
        report(code, Problem.DROPPED_DLL_STORAGE, NONE, NONE)
    if symbol.is_externally_initialized:
        report(code, Problem.DROPPED_EXTERNAL_INITIALIZATION, NONE, NONE)
    if symbol.code_model != 0:
        report(code, Problem.DROPPED_CODE_MODEL, NONE, NONE)
    if symbol.prefix != NONE or symbol.prologue != NONE:
        report(code, Problem.DROPPED_PREFIX, NONE, NONE)


@kernel
def _constructor_problem(code: Code, variable: Global) -> int:
    """As `convertGlobalCtorsAndDtors`. An entry is a priority, a function and its data."""
    batch, entries = code.batch, variable.initializer
    if value_kind(batch, entries) != ValueKind.AGGREGATE:
        is_empty = variable.value_type != NONE and batch.types[variable.value_type].size == 0
        is_zero = value_kind(batch, entries) == ValueKind.NULL
        return Problem.CONSTRUCTOR_DATA if is_empty and is_zero else Problem.CONSTRUCTOR_ENTRY
    problem = Problem.NONE
    for index in range(part_count(batch, entries)):
        entry = constant_part(batch, entries, index)
        function, data = (
            global_of(batch, constant_part(batch, entry, 1)),
            constant_part(batch, entry, 2),
        )
        has_data = value_kind(batch, data) not in (NONE, ValueKind.NULL)
        if function == NONE or batch.globals[function].kind != GlobalKind.FUNCTION:
            return Problem.CONSTRUCTOR_ENTRY
        if has_data and applies(code, Problem.CONSTRUCTOR_DATA):
            return Problem.CONSTRUCTOR_DATA
        if has_data and global_of(batch, data) == NONE:
            return Problem.CONSTRUCTOR_ENTRY
        if not batch.globals[function].is_definition:
            problem = Problem.UNDEFINED_CONSTRUCTOR
    return problem

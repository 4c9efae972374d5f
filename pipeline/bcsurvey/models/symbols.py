"""The globals that a linker sees: those that `llvm-nm --extern-only` lists."""

from bcsurvey.bitcode.access import string_hash
from bcsurvey.bitcode.batch import Batch, Global, Module
from bcsurvey.bitcode.properties import Linkage
from bcsurvey.kernels import I32, I64, NONE, Row, Vector, entry, kernel


class Symbol(Row):
    name_hash: I64
    module: I32
    global_id: I32
    is_defined: bool


@entry
def list_symbols(symbols: Vector[Symbol], batch: Batch) -> None:
    for module in range(len(batch.modules)):
        begin, end = batch.modules[module].globals_begin, batch.modules[module].globals_end
        for global_id in range(begin, end):
            row = batch.globals[global_id]
            if is_symbol(row):
                symbol = symbols.push()
                symbol.name_hash = string_hash(batch, row.name)
                symbol.module = module
                symbol.global_id = global_id
                symbol.is_defined = is_defined(row)


@kernel
def is_symbol(row: Global) -> bool:
    is_local = row.linkage in (Linkage.INTERNAL, Linkage.PRIVATE)
    return row.name != NONE and not is_local and not row.is_intrinsic


@kernel
def is_defined(row: Global) -> bool:
    """The body of an `available_externally` global is only a copy, for the optimiser."""
    return row.is_definition and row.linkage != Linkage.AVAILABLE_EXTERNALLY


@kernel
def prefetch_subprograms(batch: Batch, module: Module) -> None:
    """They lie far apart, and come far sooner if all of them are asked for at once."""
    for global_id in range(module.globals_begin, module.globals_end):
        if batch.globals[global_id].subprogram != NONE:
            batch.operands.prefetch(batch.metadata[batch.globals[global_id].subprogram].first)

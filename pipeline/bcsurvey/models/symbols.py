"""The globals that a linker sees: those that `llvm-nm --extern-only` lists."""

from bcsurvey.bitcode.access import string_hash
from bcsurvey.bitcode.batch import Batch, Global
from bcsurvey.bitcode.properties import Linkage
from bcsurvey.kernels import I32, I64, NONE, Row, Struct, Vector, entry, inlined


class Symbol(Row):
    module: I32
    global_id: I32
    is_defined: bool


class Symbols(Struct):
    rows: Vector[Symbol]
    name_hashes: Vector[I64]  # By global, whether it is a symbol or not.


@entry
def list_symbols(symbols: Symbols, batch: Batch) -> None:
    for module in range(len(batch.modules)):
        begin, end = batch.modules[module].globals_begin, batch.modules[module].globals_end
        for global_id in range(begin, end):
            row = batch.globals[global_id]
            symbols.name_hashes.append(string_hash(batch, row.name))
            if is_symbol(row):
                symbol = symbols.rows.push()
                symbol.module = module
                symbol.global_id = global_id
                symbol.is_defined = is_defined(row)


@inlined
def is_symbol(row: Global) -> bool:
    is_local = row.linkage in (Linkage.INTERNAL, Linkage.PRIVATE)
    return row.name != NONE and not is_local and not row.is_intrinsic


@inlined
def is_defined(row: Global) -> bool:
    """The body of an `available_externally` global is only a copy, for the optimiser."""
    return row.is_definition and row.linkage != Linkage.AVAILABLE_EXTERNALLY

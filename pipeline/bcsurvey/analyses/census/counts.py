"""Each module's totals, and where it came from."""

from bcsurvey.bitcode.access import element, length, name_of, reference, scalar, string_of
from bcsurvey.bitcode.batch import Batch, Module
from bcsurvey.bitcode.kinds import Field, GlobalKind, Kind, NamedKind
from bcsurvey.kernels import I32, I64, NONE, Row, Vector, entry, inlined, kernel

_SLASH = ord("/")


class Counts(Row):
    functions: I64
    nodes: I64
    debug_nodes: I64
    language: I64
    compiler: I32  # String.


class SourceFile(Row):
    module: I32
    name: I32  # String.
    directory: I32  # String.


@entry
def count_modules(batch: Batch, counts: Vector[Counts], files: Vector[SourceFile]) -> None:
    for index in range(len(batch.modules)):
        module, row = batch.modules[index], counts.push()
        functions = nodes = debug_nodes = 0
        for place in range(module.globals_begin, module.globals_end):
            symbol = batch.globals[place]
            functions += symbol.is_definition & (symbol.kind == GlobalKind.FUNCTION)
        for item in range(module.metadata_begin, module.metadata_end):
            kind = batch.metadata[item].kind
            nodes += kind >= Kind.TUPLE
            debug_nodes += kind > Kind.UNKNOWN
            if kind == Kind.FILE:
                _add_if_relative(batch, index, item, files)
        row.functions, row.nodes, row.debug_nodes = functions, nodes, debug_nodes
        _identify(batch, module, row)


@inlined
def _identify(batch: Batch, module: Module, row: Counts) -> None:
    """A linked module has many units and identifiers. The first of each speaks for it."""
    unit = ident = NONE
    for index in range(module.named_end - 1, module.named_begin - 1, -1):
        named = batch.named[index]
        if named.kind == NamedKind.LLVM_DBG_CU:
            unit = named.node
        elif named.kind == NamedKind.LLVM_IDENT and length(batch, named.node):
            ident = element(batch, named.node, 0)
    row.language = scalar(batch, unit, Field.LANGUAGE)
    row.compiler = string_of(
        batch, reference(batch, unit, Field.PRODUCER) if ident == NONE else ident
    )


@kernel
def _add_if_relative(batch: Batch, module: int, file: int, files: Vector[SourceFile]) -> None:
    name, directory = (
        name_of(batch, file),
        string_of(batch, reference(batch, file, Field.DIRECTORY)),
    )
    if name == NONE or directory == NONE:
        return
    begin = batch.string_offsets[name]
    if begin < batch.string_offsets[name + 1] and batch.text[begin] != _SLASH:
        row = files.push()
        row.module, row.name, row.directory = module, name, directory

"""Counts what each function holds, and finds the cycles of direct calls."""

from bcsurvey.analyses.code.opcodes import NAMES, exact_opcode
from bcsurvey.bitcode.access import file_of, scalar
from bcsurvey.bitcode.batch import Batch, Global
from bcsurvey.bitcode.kinds import AttachmentKind, Field, GlobalKind, Opcode
from bcsurvey.graph.components import ComponentSearch, admit, explore, reset
from bcsurvey.kernels import I32, I64, NONE, Row, Struct, Vector, entry, kernel
from bcsurvey.models.hashes.bodies import BodyHashes, begin_bodies, hash_bodies
from bcsurvey.models.prefetching import prefetch_globals, prefetch_metadata, prefetch_text

OPCODE_COUNT = len(NAMES)


class Function(Row):
    module: I32
    row: I32  # Of `batch.globals`.
    file: I32  # String.
    line: I64
    loads: I64
    stores: I64
    calls: I64
    tagged_accesses: I64


class Code(Struct):
    batch: Batch
    functions: Vector[Function]
    opcodes: Vector[I64]  # OPCODE_COUNT for each module.
    # Its graph leads from each global to the distinct ones that it calls; its members recurse.
    search: ComponentSearch
    call_counts: Vector[I64]  # For each edge.
    hashes: BodyHashes

    callees: Vector[I32]  # Of each call in the current function.
    last_edges: Vector[I32]  # The latest edge to each global.


@entry
def count_code(code: Code) -> None:
    batch, graph = code.batch, code.search.layers.graph
    code.opcodes.assign(OPCODE_COUNT * len(batch.modules), 0)
    code.last_edges.assign(len(batch.globals), NONE)
    graph.offsets.append(0)
    begin_bodies(code.hashes)
    for number in range(len(batch.modules)):
        module = batch.modules[number]
        prefetch_globals(batch, module)
        prefetch_text(batch, module)
        prefetch_metadata(batch, module)
        hash_bodies(code.hashes, module)  # It leaves the module in the cache.
        for place in range(module.globals_begin, module.globals_end):
            row = batch.globals[place]
            if row.kind == GlobalKind.FUNCTION and row.is_definition:
                function = code.functions.push()
                function.module, function.row = number, place
                function.file = file_of(batch, row.subprogram)
                function.line = scalar(batch, row.subprogram, Field.LINE)
                function.tagged_accesses = _tagged_accesses(batch, row)
                _count_instructions(code, function, row)
            graph.offsets.append(len(graph.targets))
    _find_cycles(code)


@kernel
def _count_instructions(code: Code, function: Function, row: Global) -> None:
    """Gathers the calls first, since a branch for them would often be mispredicted."""
    batch, first, loads, stores, calls = code.batch, OPCODE_COUNT * function.module, 0, 0, 0
    code.callees.resize(row.instructions_end - row.instructions_begin)
    for index in range(row.instructions_begin, row.instructions_end):
        instruction = batch.instructions[index]
        code.opcodes[first + exact_opcode(batch, index)] += 1
        loads += instruction.opcode == Opcode.LOAD
        stores += instruction.opcode == Opcode.STORE
        code.callees[calls] = instruction.callee
        calls += instruction.callee != NONE
    function.loads, function.stores, function.calls = loads, stores, calls
    for index in range(calls):
        if code.callees[index] >= 0 and not batch.globals[code.callees[index]].is_intrinsic:
            _count_call(code, code.callees[index])


@kernel
def _count_call(code: Code, callee: int) -> None:
    graph = code.search.layers.graph
    if code.last_edges[callee] < graph.offsets.last():
        code.last_edges[callee] = len(graph.targets)
        graph.targets.append(callee)
        code.call_counts.append(0)
    code.call_counts[code.last_edges[callee]] += 1


@kernel
def _tagged_accesses(batch: Batch, row: Global) -> int:
    count = 0
    for index in range(row.attachments_begin, row.attachments_end):
        attachment = batch.attachments[index]
        if attachment.kind == AttachmentKind.TBAA and attachment.instruction != NONE:
            opcode = batch.instructions[attachment.instruction].opcode
            count += (opcode == Opcode.LOAD) | (opcode == Opcode.STORE)
    return count


@kernel
def _find_cycles(code: Code) -> None:
    search = code.search
    search.layers.levels.assign(len(code.call_counts), 0)
    reset(search)
    for index in range(len(code.functions)):
        admit(search, code.functions[index].row)
    for index in range(len(code.functions)):
        explore(search, code.functions[index].row, 0)

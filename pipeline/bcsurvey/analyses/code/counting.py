"""Counts what each function holds, and finds the cycles of direct calls."""

from bcsurvey.analyses.code.opcodes import NAMES, exact_opcode
from bcsurvey.bitcode.batch import Batch, Global
from bcsurvey.bitcode.ir_access import has_body
from bcsurvey.bitcode.kinds import AttachmentKind, Opcode
from bcsurvey.graph.components import ComponentSearch, admit, explore, reset
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector, entry, kernel
from bcsurvey.models.hashes.bodies import BodyHashes, begin_bodies, hash_bodies
from bcsurvey.models.prefetching import prefetch_globals, prefetch_text

OPCODE_COUNT = len(NAMES)
_LOAD, _STORE = NAMES.index("load"), NAMES.index("store")


class Function(Row):
    module: I32
    row: I32  # Of `batch.globals`.
    name: I32  # String.
    linkage: U8
    blocks: I64
    instructions: I64
    loads: I64
    stores: I64
    calls: I64
    tagged_accesses: I64


class Calls(Row):
    """Those from one function to one global."""

    count: I64
    definition: I32  # The global, if it is a function with a body;
    name: I32  # or else its name.


class Code(Struct):
    batch: Batch
    functions: Vector[Function]
    opcodes: Vector[I64]  # OPCODE_COUNT for each module.
    # Its graph leads from each global to the distinct ones that it calls; its members recurse.
    search: ComponentSearch
    calls: Vector[Calls]  # For each edge.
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
        hash_bodies(code.hashes, module)  # It leaves the module in the cache.
        for place in range(module.globals_begin, module.globals_end):
            row = batch.globals[place]
            if has_body(row):
                function = code.functions.push()
                function.module, function.row = number, place
                function.name, function.linkage = row.name, row.linkage
                function.blocks = row.blocks_end - row.blocks_begin
                function.instructions = row.instructions_end - row.instructions_begin
                function.tagged_accesses = _tagged_accesses(batch, row)
                _count_instructions(code, function, row)
            graph.offsets.append(len(graph.targets))
    _find_cycles(code)


@kernel
def _count_instructions(code: Code, function: Function, row: Global) -> None:
    """Gathers the calls first, since a branch for them would often be mispredicted."""
    batch, first, calls = code.batch, OPCODE_COUNT * function.module, 0
    loads, stores = code.opcodes[first + _LOAD], code.opcodes[first + _STORE]
    code.callees.resize(function.instructions)
    for index in range(row.instructions_begin, row.instructions_end):
        code.opcodes[first + exact_opcode(batch, index)] += 1
        code.callees[calls] = batch.instructions[index].callee
        calls += batch.instructions[index].callee != NONE
    function.loads = code.opcodes[first + _LOAD] - loads
    function.stores, function.calls = code.opcodes[first + _STORE] - stores, calls
    for index in range(calls):
        if code.callees[index] >= 0 and not batch.globals[code.callees[index]].is_intrinsic:
            _count_call(code, code.callees[index])


@kernel
def _count_call(code: Code, callee: int) -> None:
    graph = code.search.layers.graph
    if code.last_edges[callee] < graph.offsets.last():
        code.last_edges[callee] = len(graph.targets)
        graph.targets.append(callee)
        calls, row = code.calls.push(), code.batch.globals[callee]
        calls.definition, calls.name = (callee, NONE) if has_body(row) else (NONE, row.name)
    code.calls[code.last_edges[callee]].count += 1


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
    search.layers.levels.assign(len(code.calls), 0)
    reset(search)
    for index in range(len(code.functions)):
        admit(search, code.functions[index].row)
    for index in range(len(code.functions)):
        explore(search, code.functions[index].row, 0)

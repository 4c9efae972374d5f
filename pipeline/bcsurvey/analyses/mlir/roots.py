"""Where the import and the export start, each in its own order. Results depend on both.

The import takes the globals, then each function: its subprogram, its instructions in reverse
post-order, and last its variables. The export takes every function's subprogram, the globals,
and then the instructions, among which a variable now follows the definition of its value.
"""

from bcsurvey.analyses.mlir.attachments import take_attachments
from bcsurvey.analyses.mlir.blocks import Blocks, is_live, order_blocks
from bcsurvey.analyses.mlir.ledger import Problem, blame, has_problem, lose
from bcsurvey.analyses.mlir.losses import Lost
from bcsurvey.analyses.mlir.plan import Plan
from bcsurvey.bitcode.access import element, is_node, kind_of, length, reference
from bcsurvey.bitcode.batch import Batch, DebugRecord, Global, Instruction, Module
from bcsurvey.bitcode.kinds import (
    AttachmentKind,
    DebugRecordKind,
    Field,
    GlobalKind,
    Kind,
    Opcode,
    ValueKind,
)
from bcsurvey.kernels import I32, NONE, U8, Row, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import IntMap, map_clear, map_get


class Order(Struct):
    """Metadata nodes, each once."""

    nodes: Vector[I32]
    base: int
    is_met: Vector[U8]  # By metadata, from `base`; for locations too.
    scopes: Vector[I32]  # Those of one location.
    is_export: bool


class _Kept(Row):
    record: I32
    next: I32


class Roots(Struct):
    plan: Plan
    blocks: Blocks
    imported: Order
    exported: Order  # The module holds these, and the others merely pass through the cache.
    variables: Vector[I32]  # Of each record that is kept, provided that its variable is.
    loops: IntMap  # By instruction.
    # The rest is about the function in hand.
    first_record: Vector[I32]  # By block.
    postponed: Vector[I32]  # Records.
    kept: Vector[_Kept]
    anchored: Vector[I32]  # The last kept record to go at the entry, and after each instruction.


@kernel
def find_roots(roots: Roots, module: Module, has_debug_info: bool) -> None:
    """Also enters the attachments and the records that are lost in the ledger."""
    batch = roots.plan.batch
    for order in (roots.imported, roots.exported):
        order.nodes.clear()
        order.base = module.metadata_begin
        order.is_met.assign((module.metadata_end - order.base) * has_debug_info, 0)
    roots.exported.is_export = True
    roots.variables.clear()
    map_clear(roots.loops)
    if has_debug_info:
        for index in range(module.globals_begin, module.globals_end):
            add_root(roots.exported, batch, batch.globals[index].subprogram)
        for index in range(module.globals_begin, module.globals_end):
            if batch.globals[index].kind == GlobalKind.VARIABLE:
                _take_variable(roots, batch.globals[index])
    for index in range(module.globals_begin, module.globals_end):
        owner = batch.globals[index]
        order_blocks(roots.blocks, batch, owner)
        take_attachments(roots.plan, roots.blocks, owner, roots.loops)
        if has_debug_info:
            add_root(roots.imported, batch, owner.subprogram)
            _import_body(roots, owner)
            _export_body(roots)


@kernel
def add_root(order: Order, batch: Batch, node: int) -> None:
    if is_node(batch, node) and _is_new(order, node):
        order.nodes.append(node)


@inlined
def is_root(order: Order, node: int) -> bool:
    return node != NONE and order.is_met[node - order.base] != 0


@inlined
def _is_new(order: Order, node: int) -> bool:
    is_new = not is_root(order, node)
    order.is_met[node - order.base] = 1
    return is_new


@inlined
def _take_variable(roots: Roots, variable: Global) -> None:
    plan, batch = roots.plan, roots.plan.batch
    is_first = True
    for index in range(variable.attachments_begin, variable.attachments_end):
        attachment = batch.attachments[index]
        if attachment.kind != AttachmentKind.DBG:
            continue
        if is_first or not plan.rules.keeps_one_expression:
            add_root(roots.imported, batch, attachment.node)
            add_root(roots.exported, batch, attachment.node)
        else:
            lose(plan.ledger, batch, Lost.EXTRA_EXPRESSION, NONE)
        is_first = False


@inlined
def _import_body(roots: Roots, function: Global) -> None:
    batch, post_order = roots.plan.batch, roots.blocks.post_order
    _index_records(roots, function)
    scope = inlined_at = NONE
    for place in range(len(post_order) - 1, -1, -1):
        block = batch.blocks[post_order[place]]
        record = roots.first_record[post_order[place] - function.blocks_begin]
        for index in range(block.instructions_begin, block.instructions_end):
            instruction = batch.instructions[index]
            while record < function.records_end and batch.records[record].instruction <= index:
                _meet_record(roots, record, instruction)
                record += 1
            if instruction.scope != scope or instruction.inlined_at != inlined_at:
                scope, inlined_at = instruction.scope, instruction.inlined_at
                _add_location(roots.imported, batch, scope, inlined_at)
            if instruction.opcode == Opcode.BR:
                _add_loop(roots, roots.imported, index)
    for place in range(len(roots.postponed)):
        _import_variable(roots, roots.postponed[place])


@inlined
def _index_records(roots: Roots, function: Global) -> None:
    batch = roots.plan.batch
    roots.postponed.clear()
    roots.kept.clear()
    roots.anchored.assign(function.instructions_end - function.instructions_begin + 1, NONE)
    roots.first_record.clear()
    record = function.records_begin
    for block in range(function.blocks_begin, function.blocks_end):
        begin = batch.blocks[block].instructions_begin
        while record < function.records_end and batch.records[record].instruction < begin:
            record += 1
        roots.first_record.append(record)


@kernel
def _meet_record(roots: Roots, index: int, instruction: Instruction) -> None:
    plan, batch = roots.plan, roots.plan.batch
    record = batch.records[index]
    is_intrinsic = (
        instruction.opcode == Opcode.CALL
        and instruction.callee >= 0
        and batch.globals[instruction.callee].is_intrinsic
    )
    if is_intrinsic and not (plan.rules.converts_records or plan.rules.is_lossless):
        # Blame the intrinsic only for the records that would be kept without it.
        loss = _loss_of(roots, record)
        lose(plan.ledger, batch, Lost.BEFORE_INTRINSIC if loss == NONE else loss, record.variable)
    elif record.kind == DebugRecordKind.LABEL:
        _add_location(roots.imported, batch, record.scope, record.inlined_at)
        add_root(roots.imported, batch, record.variable)
        _keep(roots, index, record.instruction)
    else:
        roots.postponed.append(index)


@kernel
def _import_variable(roots: Roots, index: int) -> None:
    plan, batch = roots.plan, roots.plan.batch
    record = batch.records[index]
    _add_location(roots.imported, batch, record.scope, record.inlined_at)
    loss = NONE if plan.rules.is_lossless else _loss_of(roots, record)
    if loss != Lost.NO_VALUE and kind_of(batch, record.value_metadata) != Kind.ARG_LIST:
        add_root(roots.imported, batch, record.variable)
    if loss == NONE:
        _keep(roots, index, _definition(batch, record))
        return
    lose(plan.ledger, batch, loss, record.variable)
    is_refused = loss == Lost.ASSIGNMENT and plan.rules.converts_records
    if is_refused and not has_problem(plan.ledger, Problem.ASSIGNMENT_TRACKING):
        blame(plan.ledger, batch, Problem.ASSIGNMENT_TRACKING, NONE)


@kernel
def _loss_of(roots: Roots, record: DebugRecord) -> int:
    """Why a record cannot be kept wherever it stands, as a `Lost`; or NONE."""
    batch = roots.plan.batch
    if record.kind == DebugRecordKind.LABEL:
        return NONE
    if record.kind == DebugRecordKind.ASSIGN:
        return Lost.ASSIGNMENT
    if kind_of(batch, record.value_metadata) == Kind.ARG_LIST:
        return Lost.ARGUMENT_LIST
    definition = _definition(batch, record)
    if record.value == NONE or (definition != NONE and not is_live(roots.blocks, definition)):
        return Lost.NO_VALUE
    return Lost.DECLARE_VALUE if record.kind == DebugRecordKind.DECLARE_VALUE else NONE


@inlined
def _definition(batch: Batch, record: DebugRecord) -> int:
    """The instruction whose value a record describes, or NONE."""
    if record.value == NONE or batch.values[record.value].kind != ValueKind.INSTRUCTION:
        return NONE
    return batch.values[record.value].payload


@kernel
def _keep(roots: Roots, record: int, after: int) -> None:
    anchor = after - roots.blocks.base + 1 if is_live(roots.blocks, after) else 0
    kept = roots.kept.push()
    kept.record = record
    kept.next = roots.anchored[anchor]
    roots.anchored[anchor] = len(roots.kept) - 1
    roots.variables.append(roots.plan.batch.records[record].variable)


@inlined
def _export_body(roots: Roots) -> None:
    batch, post_order = roots.plan.batch, roots.blocks.post_order
    _export_records(roots, 0)
    scope = inlined_at = NONE
    for place in range(len(post_order) - 1, -1, -1):
        block = batch.blocks[post_order[place]]
        for index in range(block.instructions_begin, block.instructions_end):
            instruction = batch.instructions[index]
            if instruction.scope != scope or instruction.inlined_at != inlined_at:
                scope, inlined_at = instruction.scope, instruction.inlined_at
                _add_location(roots.exported, batch, scope, inlined_at)
            if instruction.opcode == Opcode.BR:
                _add_loop(roots, roots.exported, index)
            if roots.anchored[index - roots.blocks.base + 1] != NONE:
                _export_records(roots, index - roots.blocks.base + 1)


@kernel
def _export_records(roots: Roots, anchor: int) -> None:
    batch = roots.plan.batch
    kept = roots.anchored[anchor]
    while kept != NONE:
        record = batch.records[roots.kept[kept].record]
        _add_location(roots.exported, batch, record.scope, record.inlined_at)
        add_root(roots.exported, batch, record.variable)
        kept = roots.kept[kept].next


@kernel
def _add_loop(roots: Roots, order: Order, branch: int) -> None:
    batch = roots.plan.batch
    loop = map_get(roots.loops, branch)
    for index in range(length(batch, loop)):
        location = element(batch, loop, index)
        if kind_of(batch, location) == Kind.LOCATION:
            inlined_at = reference(batch, location, Field.INLINED_AT)
            if inlined_at == NONE or not order.is_export:  # An annotation holds no call site.
                _add_location(order, batch, reference(batch, location, Field.SCOPE), inlined_at)


@kernel
def _add_location(order: Order, batch: Batch, scope: int, inlined_at: int) -> None:
    """The import goes from a location's own scope out to its callers, and the export inwards."""
    scopes = order.scopes
    scopes.clear()
    scopes.append(scope)
    while kind_of(batch, inlined_at) == Kind.LOCATION and _is_new(order, inlined_at):
        scopes.append(reference(batch, inlined_at, Field.SCOPE))
        inlined_at = reference(batch, inlined_at, Field.INLINED_AT)
    for index in range(len(scopes)):
        add_root(order, batch, scopes[len(scopes) - 1 - index if order.is_export else index])

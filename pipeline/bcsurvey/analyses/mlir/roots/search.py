"""Where the import and the export start, each in its own order. Results depend on both.

The import takes the globals, then each function: its subprogram, its instructions in reverse
post-order, and last its variables. The export takes every function's subprogram, the globals,
and then the instructions, among which the variables now stand.
"""

from bcsurvey.analyses.mlir.ledger import lose
from bcsurvey.analyses.mlir.roots.blocks import Blocks, order_blocks
from bcsurvey.analyses.mlir.roots.loops import is_kept_loop
from bcsurvey.analyses.mlir.roots.order import (
    Need,
    Order,
    add_location,
    add_root,
    is_new_location,
    start_order,
)
from bcsurvey.analyses.mlir.roots.records import (
    Records,
    export_entry_records,
    export_records,
    import_variables,
    meet_records,
    place_after,
    start_function,
)
from bcsurvey.analyses.mlir.rules.losses import Lost
from bcsurvey.analyses.mlir.trip.reach import Reach
from bcsurvey.bitcode.access import element, kind_of, length, reference
from bcsurvey.bitcode.batch import Batch, Global, Instruction, Module
from bcsurvey.bitcode.kinds import AttachmentKind, Field, GlobalKind, Kind, Opcode, TypeKind
from bcsurvey.kernels import NONE, Struct, inlined, kernel
from bcsurvey.kernels.hashing import IntMap, map_clear, map_get, map_put


class Roots(Struct):
    reach: Reach
    blocks: Blocks
    records: Records
    imported: Order
    exported: Order  # These are printed; the others merely pass through the importer's cache.
    loops: IntMap  # Those of the function in hand, by their branch.


@kernel
def find_roots(roots: Roots, module: Module, has_debug_info: bool) -> None:
    """Also enters the records that are lost in the ledger."""
    batch = roots.reach.batch
    end = module.metadata_end if has_debug_info else module.metadata_begin
    start_order(roots.imported, module.metadata_begin, end)
    start_order(roots.exported, module.metadata_begin, end)
    roots.exported.is_export = True
    roots.records.variables.clear()
    if not has_debug_info:
        return
    for index in range(module.globals_begin, module.globals_end):
        add_root(roots.exported, batch, batch.globals[index].subprogram)
    for index in range(module.globals_begin, module.globals_end):
        if batch.globals[index].kind == GlobalKind.VARIABLE:
            _take_variable(roots, batch.globals[index])
    for index in range(module.globals_begin, module.globals_end):
        owner = batch.globals[index]
        add_root(roots.imported, batch, owner.subprogram)
        if owner.blocks_begin < owner.blocks_end:
            # They arrive while the blocks are ordered.
            batch.instructions.prefetch_range(owner.instructions_begin, owner.instructions_end)
            order_blocks(roots.blocks, batch, index)
            _find_loops(roots, owner)
            _import_body(roots, owner)
            _export_body(roots)


@inlined
def _find_loops(roots: Roots, function: Global) -> None:
    map_clear(roots.loops)
    for index in range(function.attachments_begin, function.attachments_end):
        attachment = roots.reach.batch.attachments[index]
        if attachment.kind == AttachmentKind.LLVM_LOOP and is_kept_loop(roots.reach, attachment):
            map_put(roots.loops, attachment.instruction, attachment.node)


@inlined
def _take_variable(roots: Roots, variable: Global) -> None:
    reach, batch = roots.reach, roots.reach.batch
    is_first = True
    for index in range(variable.attachments_begin, variable.attachments_end):
        attachment = batch.attachments[index]
        if attachment.kind != AttachmentKind.DBG:
            continue
        if is_first or not reach.rules.keeps_one_expression:
            add_root(roots.imported, batch, attachment.node)
            add_root(roots.exported, batch, attachment.node)
        else:
            lose(reach.ledger, Lost.EXTRA_EXPRESSION, NONE)
        is_first = False


@inlined
def _import_body(roots: Roots, function: Global) -> None:
    batch, post_order, order = roots.reach.batch, roots.blocks.post_order, roots.imported
    start_function(roots.records, function)
    for place in range(len(post_order) - 1, -1, -1):
        block = batch.blocks[post_order[place]]
        for index in range(block.instructions_begin, block.instructions_end):
            instruction = batch.instructions[index]
            meet_records(roots.records, order, index)
            add_location(order, batch, instruction.scope, instruction.inlined_at)
        _add_loop(roots, order, block.instructions_end - 1)
    import_variables(roots.records, order)


@inlined
def _export_body(roots: Roots) -> None:
    batch, post_order, order = roots.reach.batch, roots.blocks.post_order, roots.exported
    records = roots.records
    export_entry_records(records, order)
    for place in range(len(post_order) - 1, -1, -1):
        block = batch.blocks[post_order[place]]
        for index in range(block.instructions_begin, block.instructions_end):
            instruction = batch.instructions[index]
            if is_new_location(order, instruction.scope, instruction.inlined_at):
                order.need = Need.TRANSLATED if _is_folded(batch, instruction) else Need.KEPT
                add_location(order, batch, instruction.scope, instruction.inlined_at)
                order.need = Need.KEPT
            if index == block.instructions_end - 1:
                _add_loop(roots, order, index)
            if records.first_at[place_after(records, index)] != NONE:
                export_records(records, order, place_after(records, index))


@inlined
def _is_folded(batch: Batch, instruction: Instruction) -> bool:
    """Whether it casts between typed pointers that LLVM now reads as one type."""
    if instruction.opcode != Opcode.CAST or NONE in (instruction.type, instruction.operand_type):
        return False
    result, source = batch.types[instruction.type], batch.types[instruction.operand_type]
    return result.kind == source.kind == TypeKind.TYPED_POINTER and result.size == source.size


@inlined
def _add_loop(roots: Roots, order: Order, branch: int) -> None:
    batch = roots.reach.batch
    loop = map_get(roots.loops, branch)
    for index in range(length(batch, loop)):
        location = element(batch, loop, index)
        if kind_of(batch, location) == Kind.LOCATION:
            inlined_at = reference(batch, location, Field.INLINED_AT)
            if inlined_at == NONE or not order.is_export:  # An annotation holds no call site.
                add_location(order, batch, reference(batch, location, Field.SCOPE), inlined_at)

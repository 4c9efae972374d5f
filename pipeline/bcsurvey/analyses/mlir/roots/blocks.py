"""The order in which MLIR imports a function's blocks, and which of them it never does."""

from bcsurvey.bitcode.batch import Batch
from bcsurvey.graph.walk import Event, Mark, Walker, start, step
from bcsurvey.kernels import I32, NONE, Struct, Vector, inlined, kernel


class Blocks(Struct):
    """Set `walker.graph` to the batch's control flow, and reset the walker."""

    walker: Walker
    function: int  # The global that the rest is about. Begin with NONE.
    post_order: Vector[I32]  # MLIR takes them from the last.
    begin: int  # The function's instructions.
    end: int
    is_all_live: bool


@kernel
def order_blocks(blocks: Blocks, batch: Batch, symbol: int) -> None:
    function = batch.globals[symbol]
    for index in range(function.blocks_begin, function.blocks_end):
        blocks.walker.marks[index] = Mark.UNSEEN
    blocks.function = symbol
    blocks.post_order.clear()
    blocks.begin, blocks.end = function.instructions_begin, function.instructions_end
    dead = blocks.end - blocks.begin
    blocks.is_all_live = False
    if function.blocks_begin == function.blocks_end:
        return
    start(blocks.walker, function.blocks_begin)
    event: int = Event.ENTER
    while event != Event.DONE:
        event = step(blocks.walker)
        if event == Event.LEAVE:
            blocks.post_order.append(blocks.walker.node)
            block = batch.blocks[blocks.walker.node]
            dead -= block.instructions_end - block.instructions_begin
    blocks.is_all_live = dead == 0


@kernel
def block_of(blocks: Blocks, batch: Batch, instruction: int) -> int:
    """For one of the function's instructions; NONE if no block holds it."""
    function = batch.globals[blocks.function]
    low, high = function.blocks_begin, function.blocks_end
    while low < high:
        middle = (low + high) >> 1
        is_later = batch.blocks[middle].instructions_end <= instruction
        low, high = (middle + 1, high) if is_later else (low, middle)
    return low if low < function.blocks_end else NONE


@inlined
def is_live(blocks: Blocks, batch: Batch, instruction: int) -> bool:
    """Whether an instruction is in the function and can be reached from its entry."""
    if not blocks.begin <= instruction < blocks.end:
        return False
    if blocks.is_all_live:
        return True
    block = block_of(blocks, batch, instruction)
    return block != NONE and blocks.walker.marks[block] == Mark.SEEN


@inlined
def is_reached(blocks: Blocks, batch: Batch, function: int, instruction: int) -> bool:
    """As `is_live`, in a function that may not be ordered yet."""
    if blocks.function != function:
        order_blocks(blocks, batch, function)
    return is_live(blocks, batch, instruction)

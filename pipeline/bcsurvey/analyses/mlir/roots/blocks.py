"""The order in which MLIR imports a function's blocks, and which of them it never does."""

from bcsurvey.bitcode.batch import Batch
from bcsurvey.graph.walk import Event, Mark, Walker, start, step
from bcsurvey.kernels import I32, NONE, Struct, Vector, inlined, kernel


class Blocks(Struct):
    """Set `walker.graph` to the batch's control flow, and reset the walker."""

    walker: Walker
    function: int  # The global that the rest is about. Begin with NONE.
    post_order: Vector[I32]  # MLIR takes them from the last.
    base: int  # The function's first instruction.
    block_of: Vector[I32]  # By instruction, from `base`; NONE where the entry does not lead.


@kernel
def order_blocks(blocks: Blocks, batch: Batch, symbol: int) -> None:
    function = batch.globals[symbol]
    for index in range(function.blocks_begin, function.blocks_end):
        blocks.walker.marks[index] = Mark.UNSEEN
    blocks.function = symbol
    blocks.post_order.clear()
    blocks.base = function.instructions_begin
    blocks.block_of.assign(function.instructions_end - blocks.base, NONE)
    if function.blocks_begin == function.blocks_end:
        return
    start(blocks.walker, function.blocks_begin)
    event: int = Event.ENTER
    while event != Event.DONE:
        event = step(blocks.walker)
        if event == Event.LEAVE:
            blocks.post_order.append(blocks.walker.node)
            block = batch.blocks[blocks.walker.node]
            for instruction in range(block.instructions_begin, block.instructions_end):
                blocks.block_of[instruction - blocks.base] = blocks.walker.node


@inlined
def is_live(blocks: Blocks, instruction: int) -> bool:
    """Whether an instruction is in the function and can be reached from its entry."""
    index = instruction - blocks.base
    return 0 <= index < len(blocks.block_of) and blocks.block_of[index] != NONE


@inlined
def is_reached(blocks: Blocks, batch: Batch, function: int, instruction: int) -> bool:
    """As `is_live`, in a function that may not be ordered yet."""
    if blocks.function != function:
        order_blocks(blocks, batch, function)
    return is_live(blocks, instruction)

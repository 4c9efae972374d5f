"""Packs a module's instructions into bytes, which `assembly.unpack` reads.

As a table they would cost more to write than to make. The bytes are LEB128 numbers: how many
instructions there are; then the head and the operand count of each; then all the operands.
"""

from bcsurvey.analyses.spirv.lowering.pool import Pool
from bcsurvey.analyses.spirv.vocabulary import NEEDS_SHIFT, PACKED_BIT
from bcsurvey.kernels import U8, Vector, inlined, kernel

_LONGEST_NUMBER = 10


@kernel
def pack(pool: Pool, packed: Vector[U8]) -> None:
    end = len(packed)
    packed.resize(end + _LONGEST_NUMBER * (1 + 2 * len(pool.entries) + len(pool.operands)))
    end = _write(packed, end, len(pool.entries))
    for result in range(len(pool.entries)):
        row = pool.entries[result]
        head = row.needs << NEEDS_SHIFT | row.is_packed * PACKED_BIT | row.opcode
        end = _write(packed, end, head)
        end = _write(packed, end, row.end - row.begin)
    for index in range(len(pool.operands)):
        end = _write(packed, end, pool.operands[index])
    packed.resize(end)


@inlined
def _write(packed: Vector[U8], end: int, number: int) -> int:
    """Gives the new end. Most numbers take one byte or two, and no branch asks which."""
    while number >= 1 << 14:
        packed[end] = number & 0x7F | 0x80
        end, number = end + 1, number >> 7
    is_long = int(number >= 0x80)
    packed[end], packed[end + 1] = number & 0x7F | is_long << 7, number >> 7
    return end + 1 + is_long

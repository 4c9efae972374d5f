"""Packs a module's instructions into bytes, which `assembly.unpack` reads.

As a table they would cost more to write than to make. Each instruction is a run of LEB128 numbers:
its opcode, whether it is packed, its needs, and then its references, its literals and the bytes of
its name, each preceded by their count.
"""

from bcsurvey.analyses.spirv.pool import Pool
from bcsurvey.bitcode.batch import Batch
from bcsurvey.kernels import NONE, U8, Vector, inlined, kernel


@kernel
def pack(batch: Batch, pool: Pool, packed: Vector[U8]) -> None:
    for result in range(len(pool.entries)):
        row = pool.entries[result]
        name_begin = name_end = 0
        if row.name != NONE:
            name_begin, name_end = (
                batch.string_offsets[row.name],
                batch.string_offsets[row.name + 1],
            )
        _write(packed, row.opcode)
        _write(packed, row.is_packed)
        _write(packed, row.needs)
        _write(packed, row.references_end - row.references_begin)
        for index in range(row.references_begin, row.references_end):
            _write(packed, pool.references[index])
        _write(packed, row.literals_end - row.literals_begin)
        for index in range(row.literals_begin, row.literals_end):
            _write(packed, pool.literals[index])
        _write(packed, name_end - name_begin)
        for index in range(name_begin, name_end):
            _write(packed, batch.text[index])


@inlined
def _write(packed: Vector[U8], number: int) -> None:
    while number >= 0x80:
        packed.append(number & 0x7F | 0x80)
        number >>= 7
    packed.append(number)

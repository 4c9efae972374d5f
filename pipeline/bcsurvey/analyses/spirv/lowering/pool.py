"""Deduplicated instructions, and which of them match logically.

To make an instruction, append its operands to `operands`, ids first, and call `intern`.
"""

from bcsurvey.analyses.spirv.vocabulary import Op
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import IntMap, map_clear, map_setdefault

_SPREAD = 0x2545F4914F6CDD1D


class PoolEntry(Row):
    """An instruction. It refers only to earlier ones, unless it is a forward pointer."""

    needs: I64  # Need: its own, without those of its operands.
    begin: I32  # In `operands`.
    end: I32
    match_class: I32  # After `classify`, the first instruction that matches it; or else itself.
    opcode: U8  # Op
    is_packed: bool


class Pool(Struct):
    entries: Vector[PoolEntry]
    operands: Vector[I64]
    taken: int  # How many of the operands belong to an entry.
    has_packed: bool
    # From a hash to the first entry of its kind. Entries whose hashes collide take the next key.
    identical: IntMap
    matching: IntMap


@inlined
def clear(pool: Pool) -> None:
    pool.entries.clear()
    pool.operands.clear()
    pool.taken, pool.has_packed = 0, False
    map_clear(pool.identical)


@inlined
def opcode_of(pool: Pool, result: int) -> int:
    return NONE if result == NONE else pool.entries[result].opcode


@inlined
def append(pool: Pool, opcode: int, needs: int, is_packed: bool) -> int:
    """The id of a new entry, which no other will ever be merged with."""
    result, added = len(pool.entries), pool.entries.push()
    added.begin, added.end, added.match_class = pool.taken, len(pool.operands), result
    added.opcode, added.needs, added.is_packed = opcode, needs, is_packed
    pool.taken = len(pool.operands)
    pool.has_packed |= is_packed
    return result


@kernel
def intern(pool: Pool, opcode: int, needs: int, is_packed: bool) -> int:
    """The id of a new entry or of an identical one; NONE if an operand is NONE."""
    result = append(pool, opcode, needs, is_packed)
    first = _first_alike(pool, result, False)
    if first != result:
        pool.taken = pool.entries[result].begin
        pool.entries.drop()
        abandon(pool)
    return first


@inlined
def abandon(pool: Pool) -> None:
    """Drops the operands that no entry has taken."""
    pool.operands.resize(pool.taken)


@kernel
def classify(pool: Pool) -> None:
    """Finds the match classes. Parts stand for their classes, so each takes one look-up."""
    if not pool.has_packed:  # Types that match and are not identical differ in packing.
        return
    map_clear(pool.matching)
    for result in range(len(pool.entries)):
        if pool.entries[result].opcode in (Op.OpTypeStruct, Op.OpTypeArray):
            pool.entries[result].match_class = _first_alike(pool, result, True)


@inlined
def _first_alike(pool: Pool, result: int, logically: bool) -> int:
    added = pool.entries[result]
    key, signs = _head(added, logically) * _SPREAD, 0
    for index in range(added.begin, added.end):
        key = (key ^ _operand(pool, index, logically)) * _SPREAD  # The map mixes it further.
        signs |= pool.operands[index]
    if signs < 0:
        return NONE
    table = pool.matching if logically else pool.identical
    first = map_setdefault(table, key, result)
    while first != result and not _are_alike(pool, pool.entries[first], added, logically):
        key += 1
        first = map_setdefault(table, key, result)
    return first


@inlined
def _are_alike(pool: Pool, old: PoolEntry, new: PoolEntry, logically: bool) -> bool:
    count = old.end - old.begin
    if _head(old, logically) != _head(new, logically) or count != new.end - new.begin:
        return False
    differences = 0
    for index in range(count):
        first = _operand(pool, old.begin + index, logically)
        differences |= first ^ _operand(pool, new.begin + index, logically)
    return differences == 0


@inlined
def _head(entry: PoolEntry, logically: bool) -> int:
    """All but the operands, as one number. Logical matching ignores decorations."""
    return entry.opcode << 1 | (entry.is_packed and not logically)


@inlined
def _operand(pool: Pool, index: int, logically: bool) -> int:
    operand = pool.operands[index]
    return pool.entries[operand].match_class if logically else operand

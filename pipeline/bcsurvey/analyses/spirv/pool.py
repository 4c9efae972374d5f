"""Deduplicated instructions, and which of them match logically.

To make an instruction, append its operands to `references` and `literals`, then call `intern`, or
`append` and `intern_last`.
"""

from bcsurvey.analyses.spirv.vocabulary import Op
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import IntMap, map_clear, map_setdefault, mix


class PoolEntry(Row):
    """An instruction. It refers only to earlier ones, unless it is a forward pointer."""

    needs: I64  # Need: its own, without those of its operands.
    references_begin: I32
    references_end: I32
    literals_begin: I32
    literals_end: I32
    name: I32  # String: of an opaque type.
    match_class: I32  # The first instruction that matches this one logically, or else itself.
    opcode: U8  # Op
    is_packed: bool


class Pool(Struct):
    entries: Vector[PoolEntry]
    references: Vector[I32]
    literals: Vector[I64]
    # From a hash to the first entry of its kind. Entries whose hashes collide take the next key.
    identical: IntMap
    matching: IntMap


@inlined
def clear(pool: Pool) -> None:
    pool.entries.clear()
    pool.references.clear()
    pool.literals.clear()
    map_clear(pool.identical)
    map_clear(pool.matching)


@inlined
def opcode_of(pool: Pool, result: int) -> int:
    return NONE if result == NONE else pool.entries[result].opcode


@kernel
def append(pool: Pool, opcode: int, needs: int) -> PoolEntry:
    """A new last entry, which takes the operands that no other has."""
    result = len(pool.entries)
    added = pool.entries.push()
    if result > 0:
        added.references_begin = pool.entries[result - 1].references_end
        added.literals_begin = pool.entries[result - 1].literals_end
    added.references_end = len(pool.references)
    added.literals_end = len(pool.literals)
    added.opcode, added.needs = opcode, needs
    added.name, added.match_class = NONE, result
    return added


@kernel
def discard_last(pool: Pool) -> None:
    pool.references.resize(pool.entries.last().references_begin)
    pool.literals.resize(pool.entries.last().literals_begin)
    pool.entries.drop()


@kernel
def intern_last(pool: Pool) -> int:
    """The id of the last entry; or, having discarded it, that of an identical one."""
    result = len(pool.entries) - 1
    first = _first_alike(pool, result, False)
    if first != result:
        discard_last(pool)
    elif pool.entries[result].opcode in (Op.OpTypeStruct, Op.OpTypeArray):
        pool.entries[result].match_class = _first_alike(pool, result, True)
    return first


@kernel
def intern(pool: Pool, opcode: int, needs: int) -> int:
    append(pool, opcode, needs)
    return intern_last(pool)


@kernel
def _first_alike(pool: Pool, result: int, logically: bool) -> int:
    """Parts stand for their match classes, so logical matching too takes one look-up."""
    added = pool.entries[result]
    key = mix(0, _head(added, logically))
    for index in range(added.references_begin, added.references_end):
        key = mix(key, _reference(pool, index, logically))
    for index in range(added.literals_begin, added.literals_end):
        key = mix(key, pool.literals[index])
    table = pool.matching if logically else pool.identical
    first = map_setdefault(table, key, result)
    while first != result and not _are_alike(pool, pool.entries[first], added, logically):
        key += 1
        first = map_setdefault(table, key, result)
    return first


@inlined
def _are_alike(pool: Pool, old: PoolEntry, new: PoolEntry, logically: bool) -> bool:
    references = old.references_end - old.references_begin
    literals = old.literals_end - old.literals_begin
    if (
        _head(old, logically) != _head(new, logically)
        or references != new.references_end - new.references_begin
        or literals != new.literals_end - new.literals_begin
    ):
        return False
    differences = 0
    for index in range(references):
        first = _reference(pool, old.references_begin + index, logically)
        differences |= first ^ _reference(pool, new.references_begin + index, logically)
    for index in range(literals):
        first = pool.literals[old.literals_begin + index]
        differences |= first ^ pool.literals[new.literals_begin + index]
    return differences == 0


@inlined
def _head(entry: PoolEntry, logically: bool) -> int:
    """All but the operands, as one number. Logical matching ignores decorations."""
    return entry.name << 9 | entry.opcode << 1 | (entry.is_packed and not logically)


@inlined
def _reference(pool: Pool, index: int, logically: bool) -> int:
    result = pool.references[index]
    return pool.entries[result].match_class if logically else result

"""Hashes and a hash map, for kernels."""

from bcsurvey.kernels.bits import byte_swap
from bcsurvey.kernels.functions import inlined, kernel
from bcsurvey.kernels.memory import I32, I64, NONE, U8, Row, Struct, Vector

_MULTIPLIER = -0x61C8864680B583EB  # 2**64 over the golden ratio, signed.
_LOW_HALF = 0xFFFFFFFF
_FIRST_CAPACITY = 64


@inlined
def mix(state: int, value: int) -> int:
    """Folds a value into a 64-bit hash. It relies on wrapping, so Python must not call it."""
    state = (state ^ value) * _MULTIPLIER
    state = (state ^ ((state >> 32) & _LOW_HALF)) * _MULTIPLIER
    return state ^ ((state >> 29) & _LOW_HALF) ^ 1


@kernel
def hash_bytes(text: Vector[U8], begin: int, end: int) -> int:
    state = mix(0, end - begin)
    while begin + 8 <= end:
        state = mix(state, text.word_at(begin))
        begin += 8
    left = end - begin
    return mix(state, byte_swap(text.bytes_at(begin, left) << 8 * (7 - left) << 8))


class _Slot(Row):
    key: I64
    value: I32
    generation: I32


class IntMap(Struct):
    """A map from 64-bit keys to 32-bit values. Clearing it takes constant time."""

    slots: Vector[_Slot]
    moved: Vector[_Slot]
    count: int
    generation: int  # A slot is in use when its generation is above this.


@inlined
def map_clear(table: IntMap) -> None:
    table.generation += 1
    table.count = 0


@kernel
def map_get(table: IntMap, key: int) -> int:
    """The value of a key, or NONE."""
    if table.count == 0:
        return NONE
    slot = _find(table, key)
    return slot.value if slot.generation > table.generation else NONE


@kernel
def map_put(table: IntMap, key: int, value: int) -> None:
    _claim(table, key, value).value = value


@kernel
def map_setdefault(table: IntMap, key: int, value: int) -> int:
    """The value of a key, which becomes `value` if the key is new."""
    return _claim(table, key, value).value


@inlined
def _find(table: IntMap, key: int) -> _Slot:
    mask = len(table.slots) - 1
    index = mix(0, key) & mask
    while table.slots[index].generation > table.generation and table.slots[index].key != key:
        index = (index + 1) & mask
    return table.slots[index]


@inlined
def _claim(table: IntMap, key: int, value: int) -> _Slot:
    if 2 * table.count >= len(table.slots):
        _grow(table)
    slot = _find(table, key)
    if slot.generation <= table.generation:
        _occupy(table, slot, key, value)
        table.count += 1
    return slot


@inlined
def _occupy(table: IntMap, slot: _Slot, key: int, value: int) -> None:
    slot.key = key
    slot.value = value
    slot.generation = table.generation + 1


@kernel
def _grow(table: IntMap) -> None:
    table.moved.clear()
    table.moved.extend(table.slots, 0, len(table.slots))
    table.slots.clear()
    for _ in range(2 * len(table.moved) if len(table.moved) else _FIRST_CAPACITY):
        table.slots.push()
    for index in range(len(table.moved)):
        old = table.moved[index]
        if old.generation > table.generation:
            _occupy(table, _find(table, old.key), old.key, old.value)

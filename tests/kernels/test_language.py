"""The kernel language: compiled code and Python see the same memory and give the same answers."""

import enum
import random
import weakref

import numpy as np
import pytest

from bcsurvey.kernels import I8, I32, I64, NONE, U8, U32, Row, Struct, Vector, entry, kernel
from bcsurvey.kernels.bits import bit_length, byte_swap, gather_bits, trailing_zeros
from bcsurvey.kernels.hashing import (
    IntMap,
    hash_bytes,
    map_clear,
    map_get,
    map_put,
    map_setdefault,
    mix,
)


class Colour(enum.IntEnum):
    RED = 1
    GREEN = 2


class Point(Row):
    small: I8
    wide: U32
    colour: U8
    odd: bool
    half: float


class Canvas(Struct):
    points: Vector[Point]
    numbers: Vector[I32]
    copies: Vector[I32]
    total: int


WEIGHTS = np.array([0, 10, 20])


@kernel
def split(number: int) -> tuple[int, bool]:
    return min(number, 100), number % 2 == 1


@kernel
def paint(point: Point, number: int) -> None:
    point.small = -1
    point.wide = 0xFFFFFFFF
    _, point.odd = split(number)
    point.colour = Colour.RED if point.odd else Colour.GREEN
    point.half = number / 2


@entry
def draw(canvas: Canvas, count: int, clears: bool) -> int:
    first = canvas.points.push()
    for number in range(count):
        paint(canvas.points.push(), number)
        canvas.numbers.append(canvas.points.last().small + number)
        if canvas.points.last().colour in (Colour.RED, Colour.GREEN):
            canvas.total += WEIGHTS[canvas.points.last().colour] + WEIGHTS[Colour.RED]
    first.wide = 7  # The vector has moved many times since.
    canvas.copies.assign(2, 5)
    canvas.copies.extend(canvas.numbers, 1, 4)
    canvas.copies[0] = canvas.numbers.pop()
    if clears:
        canvas.numbers.clear()
    return canvas.points[1].wide


@pytest.mark.parametrize("run", [draw, draw.function], ids=["compiled", "interpreted"])
def test_structs_rows_and_vectors(run):
    canvas = Canvas()
    assert run(canvas, 1000, False) == 0xFFFFFFFF
    assert canvas.total == 25_000
    assert canvas.numbers.array.tolist() == list(range(-1, 998))
    assert canvas.copies.array.tolist() == [998, 5, 0, 1, 2]
    assert canvas.points.array[:3].tolist() == [
        (0, 7, 0, False, 0.0),
        (-1, 0xFFFFFFFF, 2, False, 0.0),
        (-1, 0xFFFFFFFF, 1, True, 0.5),
    ]


@entry
def grow(numbers: Vector[I64], size: int) -> None:
    if size == 0:
        raise ValueError("nothing to do")
    numbers.resize(size)


def test_errors_reach_python():
    with pytest.raises(ValueError, match="nothing to do"):
        grow(Vector(I64), 0)
    for size in (-1, 2**31):
        with pytest.raises(MemoryError):
            grow(Vector(I64), size)


@entry
def first_places(table: IntMap, keys: Vector[I64], places: Vector[I32]) -> int:
    map_put(table, keys[0], 99)
    map_clear(table)
    for index in range(len(keys)):
        places.append(map_setdefault(table, keys[index], index))
    return map_get(table, 1)


def test_map_agrees_with_dict():
    rng = random.Random(1)
    keys = [rng.randrange(-3000, 3000) << 40 for _ in range(10_000)]
    places, expected = Vector(I32), {}
    assert first_places(IntMap(), Vector.of(I64, keys), places) == NONE
    assert places.array.tolist() == [expected.setdefault(key, i) for i, key in enumerate(keys)]


GRID = np.arange(6, dtype=np.uint8).reshape(2, 3) * 50


@entry
def look_up(row: int, column: int) -> int:
    return GRID[row, column] - 300 * len(GRID)


def test_tables_give_signed_words_and_have_their_bounds_checked():
    assert look_up(1, 2) == 250 - 600
    for place in ((0, 3), (2, 0), (0, -1)):
        with pytest.raises(IndexError):
            look_up(*place)


@entry
def copy_run(target: Vector[U8], source: Vector[U8], begin: int, end: int) -> None:
    source.prefetch(end + 1000)
    source.prefetch_range(begin - 1000, end + 1000)
    target.extend(source, begin, end)


def test_runs_of_every_length_are_copied_whole_even_within_one_vector():
    rng = random.Random(2)
    expected = bytearray(rng.randbytes(200))
    vector = Vector.of(U8, expected)
    for length in range(200):
        begin = len(expected) - length - rng.randrange(2)
        copy_run(vector, vector, begin, begin + length)
        expected += expected[begin : begin + length]
    assert vector.array.tobytes() == expected


@entry
def copy_reversed(target: Vector[U8], source: Vector[U8], index: int, count: int) -> int:
    word = source.bytes_at(index, count)
    target.append_bytes(byte_swap(word) >> 8 * (7 - count) >> 8, count)
    return word


@pytest.mark.parametrize("run", [copy_reversed, copy_reversed.function])
def test_a_few_bytes_are_read_and_added_up_to_the_very_end(run):
    text, target = b"\xfftail\x80\xfe", Vector(U8)
    assert run(target, Vector(U8), 0, 0) == 0
    for count in range(8):
        word = run(target, Vector.of(U8, list(text)), 7 - count, count)
        assert word == int.from_bytes(text[7 - count :], "little")
    assert target.array.tobytes() == b"".join(text[::-1][:count] for count in range(8))
    with pytest.raises(IndexError):
        run(target, Vector.of(U8, list(text)), 6, 2)


@entry
def hash_of(text: Vector[U8]) -> int:
    return hash_bytes(text, 0, len(text))


@pytest.mark.parametrize("length", range(8))
def test_the_stored_hash_of_a_short_text_takes_its_first_byte_as_the_highest(length):
    text = b"\xff\x01abc\x80\x00"[:length]
    assert hash_of(Vector.of(U8, list(text))) == mix(mix(0, length), int.from_bytes(text))


@pytest.mark.parametrize("has_instruction", [True, False])
def test_bit_operations_agree_with_their_plain_forms(has_instruction, monkeypatch):
    @entry
    def probe(word: int) -> int:
        return (
            gather_bits(word, 0x7DF7DF7DF7DF) << 16 | trailing_zeros(word) << 8 | bit_length(word)
        )

    @entry
    def gather(word: int, mask: int) -> int:
        return gather_bits(word, mask)

    if not has_instruction:
        monkeypatch.setattr(
            "bcsurvey.kernels.compiling.intrinsics.processor", lambda: ("generic", "")
        )
        probe.fingerprint += b"generic"
        gather.fingerprint += b"generic"
    rng = random.Random(3)
    for word in (rng.randrange(1, 1 << 40) << rng.randrange(23) for _ in range(500)):
        assert probe(word) == probe.function(word)
        for mask in (0, -1, rng.getrandbits(64) - (1 << 63)):
            assert gather(-word, mask) % 2**64 == gather_bits(-word, mask)


BYTES = np.array([200, 255, 7], np.uint8)


@kernel
def churn(first: int, second: int) -> int:
    total = first * second + BYTES[second & 1] * BYTES[1]
    total += -first << (second & 63)
    total -= first // (second & 3) + first % (second & 7)
    return total >> (first & 31)


@entry
def compiled_churn(first: int, second: int) -> int:
    return churn(first, second)


@kernel
def byte_at(index: int) -> int:
    return BYTES[index]


def test_an_interpreted_kernel_gives_what_the_compiled_one_does():
    draw = random.Random(1)
    for _ in range(500):
        pair = [draw.randrange(-(1 << bits), 1 << bits) for bits in draw.choices((3, 31, 63), k=2)]
        assert churn(*pair) == churn(*np.array(pair)) == compiled_churn(*pair)
    with pytest.raises(IndexError):
        byte_at(-1)


@entry
def count_numbers(canvas: Canvas, numbers: Vector[I32], more: int) -> int:
    return len(canvas.numbers) + len(numbers) + more


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ((IntMap(), Vector(I32), 0), TypeError),
        ((Canvas(), Vector(I64), 0), TypeError),
        ((Canvas(), Canvas(), 0), TypeError),
        ((Canvas(), Vector(I32), 0.5), TypeError),
        ((Canvas(), Vector(I32), 1 << 63), OverflowError),
    ],
)
def test_an_argument_that_would_be_misread_is_refused(arguments, error):
    with pytest.raises(error):
        count_numbers(*arguments)


def test_a_field_takes_only_its_own_kind_of_vector():
    with pytest.raises(TypeError, match="c_ubyte"):
        Canvas(numbers=Vector(U8))


def test_a_view_keeps_its_vector_alive_and_no_longer():
    vector = Vector.of(I32, [1, 2, 3])
    alive, view = weakref.ref(vector), vector.array[1:]
    del vector
    assert alive() is not None
    assert view.tolist() == [2, 3]
    del view
    assert alive() is None


@entry
def mix_if_small(number: int) -> int:
    """From the range, LLVM can tell that the product overflows."""
    return mix(0, number) if 4 <= number < 100 else 0


@entry
def is_below_its_successor(number: int) -> bool:
    return number < number + 1


def test_integers_wrap_even_where_llvm_can_see_it():
    assert [mix_if_small(n) for n in range(4, 100)] == [mix(0, n) for n in range(4, 100)]
    assert not is_below_its_successor(2**63 - 1)

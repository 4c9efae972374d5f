"""IR types in LLVM's own syntax."""

import string
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from bcsurvey.bitcode.access import sub_type, sub_type_count
from bcsurvey.bitcode.batch import Batch, Type
from bcsurvey.bitcode.kinds import TypeKind
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector, entry, kernel

LONGEST = 4096
"""Literal types can nest into text of exponential length, which is cut here with `...`."""

# A kernel has no strings, so a word is a row of `_SPELLINGS`. The first rows are those of TypeKind.
_WORDS = [""] * (max(TypeKind) + 1)
for _kind in TypeKind:
    _WORDS[_kind] = _kind.name.lower()


def _words(*texts: str) -> range:
    _WORDS.extend(texts)
    return range(len(_WORDS) - len(texts), len(_WORDS))


_I, _PTR, _STAR, _ADDRSPACE, _TARGET = _words("i", "ptr", "*", " addrspace(", "target(")
_OPEN_ARRAY, _CLOSE_ARRAY, _OPEN_ANGLE, _CLOSE_ANGLE = _words("[", "]", "<", ">")
_OPEN_STRUCT, _CLOSE_STRUCT, _EMPTY_STRUCT = _words("{ ", " }", "{}")
_OPEN_LIST, _CLOSE_LIST, _COMMA, _ELLIPSIS = _words(" (", ")", ", ", "...")
_TIMES, _VSCALE, _PERCENT, _QUOTE, _BACKSLASH = _words(" x ", "vscale x ", "%", '"', "\\")
_SPELLINGS = np.array(_WORDS, "S16").view(np.int8).reshape(len(_WORDS), -1)

_AHEAD = 12  # Types.
_LOW_63_BITS = 2**63 - 1
_DIGITS = np.frombuffer(b"0123456789ABCDEF", np.int8)
_IS_DIGIT = np.array([chr(byte) in string.digits for byte in range(256)])
_IS_BARE = np.array([chr(byte) in string.ascii_letters + "-._" for byte in range(256)]) | _IS_DIGIT
_IS_PLAIN = np.array([" " <= chr(byte) <= "~" and chr(byte) not in '"\\' for byte in range(256)])


class _Frame(Row):
    type: I32
    written: I32  # How many of its sub-elements.


class _Printer(Struct):
    batch: Batch
    text: Vector[U8]
    offsets: Vector[I64]
    limit: int  # Where in `text` the current type is cut.
    stack: Vector[_Frame]
    numbers: Vector[I32]  # Of nameless structs; filled when the first one is met.


def type_text(batch: Batch, type_id: int) -> str:
    """For example `%foo*` or `{ i32, [4 x i8] }`."""
    return str(type_column(batch, [type_id])[0])


def type_column(batch: Batch, type_ids: npt.ArrayLike, longest: int = LONGEST) -> pa.Array:
    """The texts of many types at once. A struct's name is never cut."""
    printer = _Printer(batch=batch)
    _print_types(printer, Vector.of(I32, type_ids), longest)
    buffers: list[Any] = [None, *map(pa.py_buffer, (printer.offsets.array, printer.text.array))]
    texts = pa.Array.from_buffers(pa.large_string(), len(printer.offsets) - 1, buffers)
    return texts.cast(pa.string())


@entry
def _print_types(printer: _Printer, type_ids: Vector[I32], longest: int) -> None:
    printer.offsets.append(0)
    for index in range(len(type_ids)):
        _prefetch(printer.batch, type_ids, index)
        printer.limit = len(printer.text) + longest
        printer.stack.clear()
        _open(printer, type_ids[index])
        while len(printer.stack) > 0 and len(printer.text) < printer.limit:
            _advance(printer)
        if len(printer.stack) > 0:
            _write(printer, _ELLIPSIS)
        printer.offsets.append(len(printer.text))


@kernel
def _prefetch(batch: Batch, type_ids: Vector[I32], index: int) -> None:
    last = len(type_ids) - 1
    batch.types.prefetch(type_ids[min(index + 2 * _AHEAD, last)])
    coming = type_ids[min(index + _AHEAD, last)]
    batch.type_graph.targets.prefetch(batch.type_graph.offsets[coming])
    batch.text.prefetch(batch.string_offsets[max(batch.types[coming].name, 0)])


@kernel
def _advance(printer: _Printer) -> None:
    """Writes the next sub-element of the innermost open type, or else closes that type."""
    frame = printer.stack.last()
    row = printer.batch.types[frame.type]
    count = sub_type_count(printer.batch, frame.type)
    if frame.written == count:
        _close(printer, row, count)
        printer.stack.drop()
        return
    if row.kind == TypeKind.FUNCTION and frame.written == 1:
        _write(printer, _OPEN_LIST)
    elif frame.written > 0 or row.kind == TypeKind.TARGET_EXT:
        _write(printer, _COMMA)
    frame.written += 1
    _open(printer, sub_type(printer.batch, frame.type, frame.written - 1))


@kernel
def _open(printer: _Printer, type_id: int) -> None:
    """Writes what comes before a type's sub-elements, which for some types is everything."""
    row = printer.batch.types[type_id]
    if row.kind in (TypeKind.STRUCT, TypeKind.OPAQUE):
        _write_struct_name(printer, type_id)
        return
    if row.kind == TypeKind.INTEGER:
        _write(printer, _I)
        _write_number(printer, row.size)
        return
    if row.kind in (TypeKind.ARRAY, TypeKind.VECTOR):
        _write(printer, _OPEN_ARRAY if row.kind == TypeKind.ARRAY else _OPEN_ANGLE)
        if row.is_scalable:
            _write(printer, _VSCALE)
        _write_number(printer, row.size)
        _write(printer, _TIMES)
    elif row.kind == TypeKind.LITERAL_STRUCT:
        if row.is_packed:
            _write(printer, _OPEN_ANGLE)
        _write(printer, _OPEN_STRUCT if sub_type_count(printer.batch, type_id) else _EMPTY_STRUCT)
    elif row.kind == TypeKind.TARGET_EXT:
        _write(printer, _TARGET)
        _write_quoted(printer, row.name)
    elif row.kind not in (TypeKind.FUNCTION, TypeKind.TYPED_POINTER):
        _write(printer, _PTR if row.kind == TypeKind.POINTER else row.kind)
    printer.stack.push().type = type_id


@kernel
def _close(printer: _Printer, row: Type, count: int) -> None:
    """Writes what follows a type's `count` sub-elements."""
    if row.kind in (TypeKind.POINTER, TypeKind.TYPED_POINTER):
        if row.size != 0:
            _write(printer, _ADDRSPACE)
            _write_number(printer, row.size)
            _write(printer, _CLOSE_LIST)
        if row.kind == TypeKind.TYPED_POINTER:
            _write(printer, _STAR)
    elif row.kind in (TypeKind.ARRAY, TypeKind.VECTOR):
        _write(printer, _CLOSE_ARRAY if row.kind == TypeKind.ARRAY else _CLOSE_ANGLE)
    elif row.kind == TypeKind.LITERAL_STRUCT:
        if count > 0:
            _write(printer, _CLOSE_STRUCT)
        if row.is_packed:
            _write(printer, _CLOSE_ANGLE)
    elif row.kind == TypeKind.FUNCTION:
        if count == 1 or row.is_vararg:
            _write(printer, _OPEN_LIST if count == 1 else _COMMA)
        if row.is_vararg:
            _write(printer, _ELLIPSIS)
        _write(printer, _CLOSE_LIST)
    elif row.kind == TypeKind.TARGET_EXT:
        for index in range(row.parameters_begin, row.parameters_end):
            _write(printer, _COMMA)
            if len(printer.text) >= printer.limit:
                _write(printer, _ELLIPSIS)
                break
            _write_number(printer, printer.batch.type_parameters[index])
        _write(printer, _CLOSE_LIST)


@kernel
def _write_struct_name(printer: _Printer, type_id: int) -> None:
    batch, name = printer.batch, printer.batch.types[type_id].name
    _write(printer, _PERCENT)
    if _is_nameless(batch, type_id):
        if len(printer.numbers) == 0:
            _number_structs(printer)
        _write_number(printer, printer.numbers[type_id])
        return
    begin, end = batch.string_offsets[name], batch.string_offsets[name + 1]
    is_bare = not _IS_DIGIT[batch.text[begin]]
    for index in range(begin, end):
        if not _IS_BARE[batch.text[index]]:
            is_bare = False
            break
    if is_bare:
        printer.text.extend(batch.text, begin, end)
    else:
        _write_quoted(printer, name)


@kernel
def _number_structs(printer: _Printer) -> None:
    batch = printer.batch
    printer.numbers.resize(len(batch.types))
    for module in range(len(batch.modules)):
        number = 0
        for type_id in range(batch.modules[module].types_begin, batch.modules[module].types_end):
            printer.numbers[type_id] = number
            if batch.types[type_id].kind in (TypeKind.STRUCT, TypeKind.OPAQUE):
                number += _is_nameless(batch, type_id)


@kernel
def _is_nameless(batch: Batch, type_id: int) -> bool:
    name = batch.types[type_id].name
    return name == NONE or batch.string_offsets[name] == batch.string_offsets[name + 1]


@kernel
def _write_quoted(printer: _Printer, name: int) -> None:
    batch = printer.batch
    _write(printer, _QUOTE)
    if name != NONE:
        for index in range(batch.string_offsets[name], batch.string_offsets[name + 1]):
            byte = batch.text[index]
            if _IS_PLAIN[byte]:
                printer.text.append(byte)
            else:
                _write(printer, _BACKSLASH)
                printer.text.append(_DIGITS[byte >> 4])
                printer.text.append(_DIGITS[byte & 15])
    _write(printer, _QUOTE)


@kernel
def _write_number(printer: _Printer, number: int) -> None:
    """Writes 64 bits as an unsigned decimal."""
    tens = (number >> 1 & _LOW_63_BITS) // 5  # Halving first keeps the division signed.
    power = 1
    while power <= tens // 10:
        power *= 10
    while tens > 0 and power > 0:
        printer.text.append(_DIGITS[tens // power % 10])
        power //= 10
    printer.text.append(_DIGITS[number - 10 * tens])


@kernel
def _write(printer: _Printer, word: int) -> None:
    index = 0
    while _SPELLINGS[word, index] != 0:
        printer.text.append(_SPELLINGS[word, index])
        index += 1

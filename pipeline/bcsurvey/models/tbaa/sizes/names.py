"""What clang's names say: of TBAA types, of IR structs and of debug-info composites.

The three spell one class differently. Its *key* is a hash of what they share: its own name, without
scopes and template arguments. Keys only propose matches, which layouts then confirm.
"""

import numpy as np

from bcsurvey.bitcode.batch import Batch
from bcsurvey.kernels import NONE, U8, Vector, inlined, kernel
from bcsurvey.kernels.hashing import hash_bytes

UNNAMED = 0
"""The key of a class without a name."""

# Kernels have no strings, so each word is a row of a table.
_WORDS: list[str] = []


def _word(text: str) -> int:
    _WORDS.append(text)
    return len(_WORDS) - 1


CLANG_ROOT, CHAR, MANGLED = map(_word, ("Simple C", "omnipotent char", "_ZTS"))
_BOOL, _OLD_BOOL = map(_word, ("bool", "_Bool"))
_ANY_POINTER, _VTABLE_POINTER = map(_word, ("any p", "vtable p"))
_STRUCT, _CLASS, _BASE = map(_word, ("struct.", "class.", ".base"))
_COMPLEX, _BIT_INT, _UNSIGNED_BIT_INT = map(_word, ("complex", "_BitInt", "unsigned _BitInt"))
_PIECE = 7  # Letters that are compared at once.
_PIECES = np.array(_WORDS, f"S{3 * _PIECE}").view(f"S{_PIECE}").astype("S8").view("<i8")
_PIECES = _PIECES.reshape(len(_WORDS), -1)
_LENGTHS = np.array([len(word) for word in _WORDS])

_ZERO, _NINE, _SPACE, _DOT, _COLON, _LESS, _UNDERSCORE, _DOLLAR, _SMALL_A, _SMALL_P = b"09 .:<_$ap"
_A, _B, _D, _E, _F, _I, _J, _L, _N, _S, _T, _U, _X, _Z = b"ABDEFIJLNSTUXZ"
_SMALL_L, _SMALL_V = b"lv"


@inlined
def has_prefix(batch: Batch, string: int, word: int) -> bool:
    if string == NONE:
        return False
    begin, end = batch.string_offsets[string], batch.string_offsets[string + 1]
    return _has_word(batch.text, begin, end, word)


@kernel
def is_typed_pointer(batch: Batch, string: int) -> bool:
    """Whether a type's name is one of pointer TBAA's, like `p1 int` or `any p2 pointer`."""
    if string == NONE:
        return False
    text, begin, end = batch.text, batch.string_offsets[string], batch.string_offsets[string + 1]
    if _has_word(text, begin, end, _ANY_POINTER):
        begin += _LENGTHS[_ANY_POINTER] - 1
    space = _after_digits(text, begin + 1, end)
    return begin + 1 < space < end and text[begin] == _SMALL_P and text[space] == _SPACE


@kernel
def is_pointer_name(batch: Batch, string: int) -> bool:
    return is_data_pointer(batch, string) or has_prefix(batch, string, _VTABLE_POINTER)


@kernel
def is_data_pointer(batch: Batch, string: int) -> bool:
    return has_prefix(batch, string, _ANY_POINTER) or is_typed_pointer(batch, string)


@kernel
def is_bool(batch: Batch, string: int) -> bool:
    return has_prefix(batch, string, _BOOL) or has_prefix(batch, string, _OLD_BOOL)


@kernel
def is_complex(batch: Batch, string: int) -> bool:
    return has_prefix(batch, string, _COMPLEX)


@kernel
def is_bit_int(batch: Batch, string: int) -> bool:
    return has_prefix(batch, string, _BIT_INT) or has_prefix(batch, string, _UNSIGNED_BIT_INT)


@kernel
def plain_key(batch: Batch, string: int) -> int:
    """Of a name as in the source: `bag`, or `vector<int>`."""
    if string == NONE:
        return UNNAMED
    begin = end = batch.string_offsets[string]
    while end < batch.string_offsets[string + 1] and batch.text[end] != _LESS:
        end += 1
    return _key(batch.text, begin, end)


@kernel
def is_ir_record(batch: Batch, string: int) -> bool:
    return has_prefix(batch, string, _STRUCT) or has_prefix(batch, string, _CLASS)


@kernel
def is_ir_base(batch: Batch, string: int) -> bool:
    """Whether an IR struct is a class less its tail padding, like `class.Shape.base.7`."""
    begin, end = batch.string_offsets[string], _unnumbered_end(batch, string)
    return _has_word(batch.text, max(begin, end - _LENGTHS[_BASE]), end, _BASE)


@kernel
def ir_key(batch: Batch, string: int) -> int:
    """Of a name like `class.std::vector.12`."""
    text, end = batch.text, _unnumbered_end(batch, string)
    if is_ir_base(batch, string):
        end -= _LENGTHS[_BASE]
    begin = end
    while begin > batch.string_offsets[string] and text[begin - 1] not in (_DOT, _COLON):
        begin -= 1
    return _key(text, begin, end)


@kernel
def mangled_key(batch: Batch, string: int) -> int:
    """Of a name like `_ZTSNSt6vectorIiE4ImplE`: the last name outside all template arguments.

    This is no demangler. It follows just enough of Itanium's grammar to pair up the brackets.
    """
    text, end = batch.text, batch.string_offsets[string + 1]
    at = batch.string_offsets[string] + _LENGTHS[MANGLED]
    name_begin = name_end = depth = 0
    while at + 1 < end:
        letter, following = text[at], text[at + 1]
        if _is_digit(letter):
            begin = _after_digits(text, at, end)
            is_abi_tag = text[at - 1] == _B and at - 1 == name_end
            at = min(begin + _number(text, at, begin), end)
            if depth == 0 and not is_abi_tag:
                name_begin, name_end = begin, at
        elif letter == _U:  # A closure, whose parameters follow, or another unnamed type.
            if depth == 0:
                name_begin = name_end
            depth += int(following == _SMALL_L)
            at = _after_digits(text, at + 2, end)
        elif letter in (_S, _T, _A, _D, _L):
            depth += int(letter == _L and following != _Z and depth > 0)
            at = _after_token(text, at, end)
        elif letter == _E:
            # Digits and `_` after a closure number it. Digits and `E` are an enumerator's value.
            digits = _after_digits(text, at + 1, end)
            is_number = digits < end and text[digits] in (_UNDERSCORE, _E)
            is_name = digits + 1 < end and text[digits + 1] not in (_E, _L, _S, _N)
            depth = max(depth - 1, 0)
            at = digits if is_number and not is_name else at + 1
        else:
            depth += int(letter == _I or (depth > 0 and letter in (_N, _F, _J, _X, _Z)))
            at += 1
    return _key(text, name_begin, name_end)


@kernel
def _after_token(text: Vector[U8], at: int, end: int) -> int:
    """Skips a substitution, template parameter, array bound, two-letter type or literal's value."""
    letter, following = text[at], text[at + 1]
    if letter == _L:
        return _after_digits(text, at + 2, end) if following >= _SMALL_A else at + 1
    if following >= _SMALL_A and (letter != _D or following != _SMALL_V):
        return at + 2
    while at < end and text[at] != _UNDERSCORE:
        at += 1
    return at + 1


@kernel
def _key(text: Vector[U8], begin: int, end: int) -> int:
    is_made_up = begin < end and text[begin] == _DOLLAR  # Clang's `$_0`.
    return UNNAMED if begin >= end or is_made_up else hash_bytes(text, begin, end)


@inlined
def _has_word(text: Vector[U8], begin: int, end: int, word: int) -> bool:
    if end - begin < _LENGTHS[word]:
        return False
    differences = 0
    for piece in range((_LENGTHS[word] + _PIECE - 1) // _PIECE):
        found = text.bytes_at(begin + _PIECE * piece, min(_LENGTHS[word] - _PIECE * piece, _PIECE))
        differences |= found ^ _PIECES[word, piece]
    return differences == 0


@kernel
def _unnumbered_end(batch: Batch, string: int) -> int:
    """Where a name ends, less the `.12` that LLVM adds to keep it unique."""
    begin, end = batch.string_offsets[string], batch.string_offsets[string + 1]
    at = end - 1
    while at > begin and _is_digit(batch.text[at]):
        at -= 1
    return at if at > begin and batch.text[at] == _DOT else end


@inlined
def _is_digit(letter: int) -> bool:
    return _ZERO <= letter <= _NINE


@kernel
def _after_digits(text: Vector[U8], at: int, end: int) -> int:
    while at < end and _is_digit(text[at]):
        at += 1
    return at


@kernel
def _number(text: Vector[U8], begin: int, end: int) -> int:
    value = 0
    for at in range(begin, min(end, begin + 9)):
        value = 10 * value + text[at] - _ZERO
    return value

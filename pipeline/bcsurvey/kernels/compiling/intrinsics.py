"""Compiles the functions of `bits.py`."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, type_callable

from bcsurvey.kernels.bits import bit_length, byte_swap, gather_bits, trailing_zeros
from bcsurvey.kernels.target import processor

_WORD = ir.IntType(64)
_SLOW_AT_PEXT = ("bdver4", "znver1", "znver2")  # They have it only as microcode.


@type_callable(bit_length)
@type_callable(byte_swap)
@type_callable(trailing_zeros)
def _type_unary(_context: Any) -> Callable[[Any], Any]:
    return lambda word: types.int64 if word == types.int64 else None


@lower_builtin(trailing_zeros, types.int64)
def _lower_trailing_zeros(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    return builder.cttz(arguments[0], cgutils.true_bit)


@lower_builtin(bit_length, types.int64)
def _lower_bit_length(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    return builder.sub(_WORD(64), builder.ctlz(arguments[0], cgutils.true_bit))


@lower_builtin(byte_swap, types.int64)
def _lower_byte_swap(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    return builder.bswap(arguments[0])


@type_callable(gather_bits)
def _type_gather_bits(_context: Any) -> Callable[[Any, Any], Any]:
    return lambda word, mask: types.int64 if word == types.unliteral(mask) == types.int64 else None


@lower_builtin(gather_bits, types.int64, types.Integer)
def _lower_gather_bits(_context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    name, features = processor()
    if "+bmi2" in features and name not in _SLOW_AT_PEXT:
        binary = ir.FunctionType(_WORD, [_WORD, _WORD])
        pext = cgutils.get_or_insert_function(builder.module, binary, "llvm.x86.bmi.pext.64")
        return builder.call(pext, arguments)
    if isinstance(signature.args[1], types.IntegerLiteral):
        return _gather_by_constant(builder, arguments[0], signature.args[1].literal_value)
    return _gather_gap_by_gap(builder, *arguments)


def _gather_gap_by_gap(builder: Any, word: ir.Value, mask: ir.Value) -> Any:
    """Closes the lowest gap in the mask, until no bit is set above it."""
    kept = cgutils.alloca_once_value(builder, builder.and_(word, mask))
    gaps = cgutils.alloca_once_value(builder, builder.not_(mask))
    loop, done = builder.append_basic_block(), builder.append_basic_block()
    builder.branch(loop)
    builder.position_at_end(loop)
    word, left = builder.load(kept), builder.load(gaps)
    above = builder.and_(word, builder.or_(left, builder.neg(left)))
    builder.store(builder.sub(word, builder.lshr(above, _WORD(1))), kept)
    builder.store(builder.lshr(builder.and_(left, builder.sub(left, _WORD(1))), _WORD(1)), gaps)
    builder.cbranch(cgutils.is_null(builder, above), done, loop)
    builder.position_at_end(done)
    return word


def _gather_by_constant(builder: Any, word: ir.Value, mask: int) -> Any:
    # Each bit moves down by the number of gaps below it, one binary digit of that at a time.
    places = [place for place in range(64) if mask >> place & 1]
    word = builder.and_(word, _WORD(mask))
    for step in (1, 2, 4, 8, 16, 32):
        moves = [step & (place - index) for index, place in enumerate(places)]
        moving = _WORD(sum(1 << place for place, move in zip(places, moves, strict=True) if move))
        moved = builder.lshr(builder.and_(word, moving), _WORD(step))
        word = builder.or_(builder.and_(word, builder.not_(moving)), moved)
        places = [place - move for place, move in zip(places, moves, strict=True)]
    return word

"""The LLVM IR for each operation on a struct, a row or a vector."""

import ctypes
import functools
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from bcsurvey.kernels.memory import MAX_ELEMENTS, SLACK, Header, c_type, is_reference, is_row
from bcsurvey.kernels.target import CHECKS_BOUNDS

_BIT, _BYTE, _WORD = ir.IntType(1), ir.IntType(8), ir.IntType(64)
_ADDRESS = _BYTE.as_pointer()
_READ_DATA_AND_KEEP_IT = (0, 3, 1)  # The arguments of `llvm.prefetch`.
_CACHE_LINE = 64
_BYTES = ctypes.c_uint8.__name__  # As a place in memory.
_UNSIGNED = (ctypes.c_uint8, ctypes.c_uint16, ctypes.c_uint32)


class Emitter:
    """Emits into one function. `element` is always the annotation of a vector's elements."""

    def __init__(self, context: Any, builder: ir.IRBuilder) -> None:
        self._context = context
        self._builder = builder

    def load_field(self, record: Any, owner: ir.Value, name: str) -> ir.Value:
        declared = record.annotations[name]
        value = self._load(*self._field(record, owner, name))
        if is_reference(declared):
            value.set_metadata("invariant.load", self._builder.module.add_metadata([]))
        return value

    def store_field(self, record: Any, owner: ir.Value, name: str, value: ir.Value) -> None:
        if is_reference(record.annotations[name]):
            raise TypeError(f"only Python can replace {record.__name__}.{name}")
        self._store(*self._field(record, owner, name), value)

    def size(self, _element: Any, vector: ir.Value) -> ir.Value:
        return self._load(*self._header(vector, "size"))

    def get(self, element: Any, vector: ir.Value, index: ir.Value) -> ir.Value:
        if is_row(element):
            return cgutils.make_anonymous_struct(self._builder, [vector, index])
        return self._load(*self._element(element, vector, index))

    def put(self, element: Any, vector: ir.Value, index: ir.Value, value: ir.Value) -> None:
        self._store(*self._element(element, vector, index), value)

    def append(self, element: Any, vector: ir.Value, value: ir.Value) -> None:
        self.put(element, vector, self._lengthen(element, vector, _WORD(1)), value)

    def push(self, element: Any, vector: ir.Value) -> ir.Value:
        row = self.get(element, vector, self._lengthen(element, vector, _WORD(1)))
        for name, declared in element.annotations.items():
            zero = ir.DoubleType()(0) if declared is float else _WORD(0)
            self.store_field(element, row, name, zero)
        return row

    def last(self, element: Any, vector: ir.Value) -> ir.Value:
        return self.get(element, vector, self._builder.sub(self.size(element, vector), _WORD(1)))

    def pop(self, element: Any, vector: ir.Value) -> ir.Value:
        if is_row(element):
            raise TypeError("a row ends with its place in the vector: read last(), then drop()")
        value = self.last(element, vector)
        self.drop(element, vector)
        return value

    def drop(self, element: Any, vector: ir.Value) -> None:
        size = self._builder.sub(self.size(element, vector), _WORD(1))
        self._check_index(vector, size)
        self._store(*self._header(vector, "size"), size)

    def clear(self, _element: Any, vector: ir.Value) -> None:
        self._store(*self._header(vector, "size"), _WORD(0))

    def resize(self, element: Any, vector: ir.Value, size: ir.Value) -> None:
        builder = self._builder
        capacity = self._load(*self._header(vector, "capacity"))
        with builder.if_then(builder.icmp_unsigned(">", size, capacity), likely=False):
            width = _WORD(ctypes.sizeof(c_type(element)))
            grown = builder.call(self._grow_function(), [vector, size, width])
            self._raise_unless(grown, MemoryError, "no room to grow a vector")
        self._store(*self._header(vector, "size"), size)

    def assign(self, element: Any, vector: ir.Value, size: ir.Value, value: ir.Value) -> None:
        self.resize(element, vector, size)
        with cgutils.for_range(self._builder, size) as loop:
            self.put(element, vector, loop.index, value)

    def extend(
        self, element: Any, vector: ir.Value, source: ir.Value, begin: ir.Value, end: ir.Value
    ) -> None:
        builder = self._builder
        count = builder.sub(end, begin)
        with builder.if_then(builder.icmp_signed(">", count, _WORD(0))):
            self._check_index(source, builder.sub(end, _WORD(1)))
            start = self._lengthen(element, vector, count)
            target, origin = (
                self._address(element, vector, start),
                self._address(element, source, begin),
            )
            # Most runs are short, and a call of `memcpy` would mispredict on their length.
            size = builder.mul(count, _WORD(ctypes.sizeof(c_type(element))))
            with cgutils.for_range_slice(builder, _WORD(0), size, _WORD(SLACK)) as (done, _):
                block = builder.load(self._block(origin, done), align=1)
                builder.store(block, self._block(target, done), align=1)

    def prefetch(self, element: Any, vector: ir.Value, index: ir.Value) -> None:
        builder, number = self._builder, ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [_ADDRESS, number, number, number])
        hint = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        offset = builder.mul(index, _WORD(ctypes.sizeof(c_type(element))))
        address = builder.gep(self._load(*self._header(vector, "data")), [offset])
        builder.call(hint, [address, *map(number, _READ_DATA_AND_KEEP_IT)])

    def prefetch_range(
        self, element: Any, vector: ir.Value, begin: ir.Value, end: ir.Value
    ) -> None:
        step = _WORD(max(1, _CACHE_LINE // ctypes.sizeof(c_type(element))))
        with cgutils.for_range_slice(self._builder, begin, end, step) as (index, _):
            self.prefetch(element, vector, index)

    def word_at(self, element: Any, vector: ir.Value, index: ir.Value) -> ir.Value:
        self._check_index(vector, self._builder.add(index, _WORD(7)))
        address, _, place = self._element(element, vector, index)
        return self._load(address, ctypes.c_int64, place)

    def bytes_at(
        self, _element: Any, vector: ir.Value, index: ir.Value, count: ir.Value
    ) -> ir.Value:
        builder = self._builder
        end = builder.add(self.size(None, vector), _WORD(1))
        self._check_below(index, end)
        self._check_below(builder.add(index, count), end)
        word = self._load(self._word_address(vector, index), ctypes.c_int64, _BYTES)
        beyond = builder.shl(_WORD(-1), builder.mul(count, _WORD(8)))
        return builder.and_(word, builder.not_(beyond))

    def append_bytes(self, element: Any, vector: ir.Value, word: ir.Value, count: ir.Value) -> None:
        address = self._word_address(vector, self._lengthen(element, vector, count))
        self._store(address, ctypes.c_int64, _BYTES, word)

    def _word_address(self, vector: ir.Value, index: ir.Value) -> ir.Value:
        """A word may reach into the slack. A vector that has no memory yet lends its spare word."""
        data = self._load(*self._header(vector, "data"))
        spare = self._offset(vector, _WORD(Header.spare.offset))
        start = self._builder.select(cgutils.is_null(self._builder, data), spare, data)
        return self._offset(start, index)

    def look_up(
        self, table: ir.Value, stored: Any, shape: tuple[int, ...], indices: list[ir.Value]
    ) -> ir.Value:
        """An element of a constant table."""
        builder, place = self._builder, _WORD(0)
        for size, index in zip(shape, indices, strict=True):
            self._check_below(index, _WORD(size))
            place = builder.add(builder.mul(place, _WORD(size)), index)
        offset = builder.mul(place, _WORD(ctypes.sizeof(stored)))
        return self._load(self._offset(table, offset), stored, "table")

    def _lengthen(self, element: Any, vector: ir.Value, count: ir.Value) -> ir.Value:
        size = self.size(element, vector)
        self.resize(element, vector, self._builder.add(size, count))
        return size

    def _grow_function(self) -> ir.Function:
        """`grow(vector, size, width)`: at least doubles the capacity, and says whether it could."""
        module = self._builder.module
        signature = ir.FunctionType(_BIT, [_ADDRESS, _WORD, _WORD])
        function = cgutils.get_or_insert_function(module, signature, "bcsurvey_grow")
        if function.is_declaration:
            function.linkage = "linkonce_odr"
            function.calling_convention = "coldcc"  # Or each `append` would spill registers.
            function.attributes.add("noinline")
            function.attributes.add("cold")
            Emitter(self._context, ir.IRBuilder(function.append_basic_block()))._grow(
                *function.args
            )
        return function

    def _grow(self, vector: ir.Value, size: ir.Value, width: ir.Value) -> None:
        builder, most = self._builder, _WORD(MAX_ELEMENTS)
        with builder.if_then(builder.icmp_unsigned(">", size, most)):
            builder.ret(_BIT(0))
        capacity = builder.add(self._load(*self._header(vector, "capacity")), size)
        capacity = builder.select(builder.icmp_unsigned(">", capacity, most), most, capacity)
        signature = ir.FunctionType(_ADDRESS, [_ADDRESS, _WORD])
        reallocate = cgutils.get_or_insert_function(builder.module, signature, "PyMem_RawRealloc")
        old = self._load(*self._header(vector, "data"))
        data = builder.call(
            reallocate, [old, builder.add(builder.mul(capacity, width), _WORD(SLACK))]
        )
        with builder.if_then(cgutils.is_null(builder, data)):
            builder.ret(_BIT(0))
        self._store(*self._header(vector, "data"), data)
        self._store(*self._header(vector, "capacity"), capacity)
        builder.ret(_BIT(1))

    # A place in memory is its address, its ctypes type, and a name shared by all that may alias it.

    def _header(self, vector: ir.Value, name: str) -> tuple[ir.Value, Any, str]:
        stored = ctypes.c_void_p if name == "data" else ctypes.c_int64
        return self._offset(vector, _WORD(getattr(Header, name).offset)), stored, f"Vector.{name}"

    def _element(
        self, element: Any, vector: ir.Value, index: ir.Value
    ) -> tuple[ir.Value, Any, str]:
        stored = c_type(element)
        return self._address(element, vector, index), stored, stored.__name__

    def _field(self, record: Any, owner: ir.Value, name: str) -> tuple[ir.Value, Any, str]:
        if is_row(record):
            owner = self._address(record, *cgutils.unpack_tuple(self._builder, owner, 2))
        address = self._offset(owner, _WORD(getattr(record.c_struct, name).offset))
        return address, c_type(record.annotations[name]), f"{record.__name__}.{name}"

    def _address(self, element: Any, vector: ir.Value, index: ir.Value) -> ir.Value:
        self._check_index(vector, index)
        offset = self._builder.mul(index, _WORD(ctypes.sizeof(c_type(element))))
        return self._offset(self._load(*self._header(vector, "data")), offset)

    def _offset(self, address: ir.Value, offset: ir.Value) -> ir.Value:
        return self._builder.gep(address, [offset], inbounds=True)

    def _block(self, address: ir.Value, offset: ir.Value) -> ir.Value:
        block = ir.VectorType(_BYTE, SLACK)
        return self._builder.bitcast(self._offset(address, offset), block.as_pointer())

    def _load(self, address: ir.Value, stored: Any, place: str) -> ir.Value:
        builder = self._builder
        value = builder.load(builder.bitcast(address, _llvm_type(stored).as_pointer()), align=1)
        self._tag(value, place)
        if stored is ctypes.c_bool:
            return builder.trunc(value, _BIT)
        if isinstance(value.type, ir.IntType):
            return (builder.zext if stored in _UNSIGNED else builder.sext)(value, _WORD)
        return value

    def _store(self, address: ir.Value, stored: Any, place: str, value: ir.Value) -> None:
        builder, target = self._builder, _llvm_type(stored)
        if value.type != target:
            value = (builder.zext if value.type == _BIT else builder.trunc)(value, target)
        self._tag(builder.store(value, builder.bitcast(address, target.as_pointer())), place)

    def _tag(self, access: ir.Instruction, place: str) -> None:
        """TBAA of our own, without which each store would reload every vector's address."""
        access.set_metadata("tbaa", _access_tag(self._builder.module, place))

    def _check_index(self, vector: ir.Value, index: ir.Value) -> None:
        if CHECKS_BOUNDS:
            self._check_below(index, self.size(None, vector))

    def _check_below(self, index: ir.Value, size: ir.Value) -> None:
        if CHECKS_BOUNDS:
            inside = self._builder.icmp_unsigned("<", index, size)
            self._raise_unless(inside, IndexError, "index out of range")

    def _raise_unless(self, holds: ir.Value, error: type[Exception], message: str) -> None:
        builder = self._builder
        if CHECKS_BOUNDS:
            message += f" in {self._context.active_code_library.name}"
        with builder.if_then(builder.not_(holds), likely=False):
            self._context.call_conv.return_user_exc(builder, error, (message,))


@functools.lru_cache(maxsize=256)
def _access_tag(module: ir.Module, place: str) -> ir.MDValue:
    scalar = module.add_metadata([place, module.add_metadata(["bcsurvey"]), _WORD(0)])
    return module.add_metadata([scalar, scalar, _WORD(0)])


def _llvm_type(stored: Any) -> ir.Type:
    if stored is ctypes.c_void_p:
        return _ADDRESS
    return ir.DoubleType() if stored is ctypes.c_double else ir.IntType(8 * ctypes.sizeof(stored))

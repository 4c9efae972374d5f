"""Structs, rows and vectors: memory that Python and kernels share by address.

This file is their Python side. `compiling/lowering.py` gives kernels the same operations.
"""

import ctypes
import functools
import inspect
import operator
from collections.abc import Callable
from typing import (
    Annotated,
    Any,
    ClassVar,
    Generic,
    NoReturn,
    Self,
    TypeVar,
    cast,
    get_args,
    get_origin,
)

import numpy as np
import numpy.typing as npt

# Widths in memory. Every integer is widened to 64 bits, signed, when it is read.
I8 = Annotated[int, ctypes.c_int8]
U8 = Annotated[int, ctypes.c_uint8]
I16 = Annotated[int, ctypes.c_int16]
U16 = Annotated[int, ctypes.c_uint16]
I32 = Annotated[int, ctypes.c_int32]
U32 = Annotated[int, ctypes.c_uint32]
I64 = Annotated[int, ctypes.c_int64]

NONE = -1
"""An id that refers to nothing."""

MAX_ELEMENTS = 2**31 - 1
"""The most that a vector holds, so that an index always fits `I32`."""

SLACK = 64
"""Bytes allocated past a vector's capacity, so that kernels can copy in whole blocks of them."""

T = TypeVar("T")

# Python's raw allocator needs no GIL, so kernels can call it too.
_reallocate = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)(
    ("PyMem_RawRealloc", ctypes.pythonapi)
)
_free = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyMem_RawFree", ctypes.pythonapi))
_PLAIN_TYPES = {int: ctypes.c_int64, bool: ctypes.c_bool, float: ctypes.c_double}


def is_reference(annotation: Any) -> bool:
    """Whether a field of this type holds an address: a vector or a struct."""
    return get_origin(annotation) is Vector or _derives(annotation, Struct)


@functools.cache
def is_row(annotation: Any) -> bool:
    return _derives(annotation, Row)


@functools.cache
def c_type(annotation: Any) -> Any:
    """The ctypes type that stores a field or an element."""
    if is_reference(annotation):
        return ctypes.c_void_p
    if is_row(annotation):
        return annotation.c_struct
    if get_origin(annotation) is Annotated:
        return get_args(annotation)[1]
    return _PLAIN_TYPES[annotation]


def is_integer(annotation: Any) -> bool:
    return annotation is int or get_origin(annotation) is Annotated


@functools.cache
def passer(annotation: Any) -> Callable[[Any], Any]:
    """Gives what compiled code takes for a value. It would misread one of another type."""
    if is_integer(annotation):
        return _word
    if not is_reference(annotation):
        kinds = (bool, np.bool_) if annotation is bool else (float, int)
        return lambda value: (
            annotation(value) if isinstance(value, kinds) else _refuse(value, annotation)
        )
    element = c_type(get_args(annotation)[0]) if get_args(annotation) else None

    def address(value: Any) -> int:
        fits = isinstance(value, Vector) and value.stored is element
        if not (fits if element else type(value) is annotation):
            _refuse(value, annotation)
        return ctypes.addressof(value.memory)

    return address


def _word(value: Any) -> int:
    number = operator.index(value)
    if not -(1 << 63) <= number < 1 << 63:
        raise OverflowError(f"{number} does not fit a kernel's signed 64 bits")
    return number


def _refuse(value: Any, annotation: Any) -> NoReturn:
    given = (
        f"Vector[{value.stored.__name__}]" if isinstance(value, Vector) else type(value).__name__
    )
    raise TypeError(f"a kernel takes {annotation} here, and not {given}")


def _derives(annotation: Any, base: type) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, base)


class Record:
    """Named fields, declared as annotations and laid out as in C."""

    annotations: ClassVar[dict[str, Any]] = {}
    c_struct: ClassVar[Any]
    memory: ClassVar[Any]
    _empties: ClassVar[dict[str, Callable[[], Any]]]  # What makes each vector or struct in it.

    def __init_subclass__(cls) -> None:
        cls.annotations = cls.annotations | inspect.get_annotations(cls)
        members = [(name, c_type(hint)) for name, hint in cls.annotations.items()]
        cls.c_struct = type(cls.__name__, (ctypes.Structure,), {"_fields_": members})
        cls._empties = {
            name: functools.partial(Vector, *get_args(hint)) if get_args(hint) else hint
            for name, hint in cls.annotations.items()
            if is_reference(hint)
        }
        for name, hint in cls.annotations.items():
            setattr(cls, name, _reference(name, hint) if name in cls._empties else _scalar(name))


def _scalar(name: str) -> property:
    return property(
        lambda record: getattr(record.memory, name),
        lambda record, value: setattr(record.memory, name, value),
    )


def _reference(name: str, annotation: Any) -> property:
    address = passer(annotation)

    def store(record: Any, value: Any) -> None:
        setattr(record.memory, name, address(value))
        vars(record)[name] = value  # Keeps alive what the address points to.

    return property(lambda record: vars(record)[name], store)


class Row(Record):
    """An element of a vector, with scalar fields only. It stays valid when the vector grows."""

    def __init__(self, vector: "Vector[Self]", index: int) -> None:
        self._vector = vector
        self._index = index

    @property
    def memory(self) -> Any:
        return self._vector.slot(self._index)


class Struct(Record):
    """Scalars, vectors and other structs. A field that is not given is zero, or empty."""

    def __init__(self, **values: object) -> None:
        if unknown := values.keys() - self.annotations.keys():
            raise TypeError(f"{type(self).__name__} has no field {', '.join(unknown)}")
        fields = vars(self)
        memory = fields["memory"] = self.c_struct()
        for name, value in values.items():
            setattr(self, name, value)
        for name, empty in self._empties.items():
            if name not in values:  # It needs no check of its type, and a batch makes hundreds.
                part = fields[name] = empty()
                setattr(memory, name, ctypes.addressof(part.memory))


class Header(ctypes.Structure):
    """What a vector's address points to."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("size", ctypes.c_int64),
        ("capacity", ctypes.c_int64),
        ("spare", ctypes.c_int64),  # Stands in for the slack until there is data.
    )


class Vector(Generic[T]):
    """A growable array of scalars or rows. Negative indices are out of range."""

    __slots__ = ("__weakref__", "_element", "memory", "stored")  # A batch makes hundreds.

    def __init__(self, element: Any) -> None:
        self.memory = Header()
        self._element = element
        self.stored = c_type(element)  # An element's ctypes type.

    def __del__(self, free: Callable[[int], None] = _free) -> None:
        if self.memory.data:
            free(self.memory.data)

    @staticmethod
    def of(element: Any, values: npt.ArrayLike) -> "Vector[Any]":
        """A vector that holds a copy of `values`."""
        vector: Vector[Any] = Vector(element)
        source = np.asarray(values)
        vector.resize(len(source))
        vector.array[:] = source
        return vector

    def __len__(self) -> int:
        return cast(int, self.memory.size)

    def __getitem__(self, index: int) -> T:
        slot = self.slot(index)
        return cast(T, self._element(self, index) if is_row(self._element) else slot.value)

    def __setitem__(self, index: int, value: T) -> None:
        self.slot(index).value = value

    def append(self, value: T) -> None:
        """Adds a scalar."""
        self.resize(len(self) + 1)
        self[len(self) - 1] = value

    def push(self) -> T:
        """Adds a row of zeros and returns it."""
        self.resize(len(self) + 1)
        self.array[-1] = 0
        return self.last()

    def last(self) -> T:
        return self[len(self) - 1]

    def pop(self) -> T:
        """Removes the last scalar and returns it."""
        value = self.last()
        self.drop()
        return value

    def drop(self) -> None:
        """Removes the last element."""
        self.resize(len(self) - 1)

    def clear(self) -> None:
        self.resize(0)

    def resize(self, size: int) -> None:
        """Cuts or grows the vector. New elements are not initialised."""
        if size > self.memory.capacity or size < 0:
            capacity = min(max(size, 2 * self.memory.capacity), MAX_ELEMENTS)
            size_bytes = capacity * ctypes.sizeof(self.stored) + SLACK
            data = 0 <= size <= capacity and _reallocate(self.memory.data, size_bytes)
            if not data:
                raise MemoryError(f"no room for a vector of {size} elements")
            self.memory.data, self.memory.capacity = data, capacity
        self.memory.size = size

    def assign(self, size: int, value: T) -> None:
        """Makes the vector `size` copies of a scalar."""
        self.resize(size)
        self.array[:] = value

    def extend(self, source: "Vector[T]", begin: int, end: int) -> None:
        """Adds `source[begin:end]`."""
        size = len(self)
        self.resize(size + end - begin)
        self.array[size:] = source.array[begin:end]

    def prefetch(self, index: int) -> None:
        """Hints that an element is needed soon. Any index will do."""

    def prefetch_range(self, begin: int, end: int) -> None:
        """The same for all the elements between."""

    def word_at(self, index: int) -> int:
        """The eight bytes from `index` of a vector of bytes, as a little-endian integer."""
        return self.bytes_at(index, 8)

    def bytes_at(self, index: int, count: int) -> int:
        """The same for fewer than eight, in constant time. The word's other bytes are zero."""
        if not 0 <= index <= len(self) - count:
            raise IndexError(index)
        word = self.array[index : index + count].tobytes().ljust(8, b"\0")
        return int.from_bytes(word, "little", signed=True)

    def append_bytes(self, word: int, count: int) -> None:
        """Adds up to eight of a word's bytes to a vector of bytes, the lowest first."""
        self.resize(len(self) + count)
        self.array[len(self) - count :] = list(word.to_bytes(8, "little", signed=True)[:count])

    def slot(self, index: int) -> Any:
        """An element's memory, as a ctypes object. Python only."""
        if not 0 <= index < len(self):
            raise IndexError(index)
        return self.stored.from_address(self.memory.data + int(index) * ctypes.sizeof(self.stored))

    @property
    def array(self) -> npt.NDArray[Any]:
        """A numpy view, structured for rows, that is valid until the vector grows. Python only."""
        header = self.memory
        lent = _Memory.from_address(header.data or ctypes.addressof(header))
        lent.owner = self  # Keeps the vector alive as long as the view.
        return np.frombuffer(lent, _numpy_type(self.stored), header.size)


_numpy_type = functools.cache(np.dtype)
_Memory: Any = ctypes.c_char * (1 << 48)  # Longer than any vector: a type for each length is slow.

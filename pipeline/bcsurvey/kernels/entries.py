"""The call from Python into compiled code."""

import ctypes
import functools
import operator
import pickle
from collections.abc import Callable
from typing import Any, cast

from bcsurvey.kernels.functions import F, Root
from bcsurvey.kernels.memory import c_type, is_integer, passer


class Entry(Root):
    """A kernel that Python calls in its compiled form, without the GIL."""

    def __call__(self, *arguments: Any) -> Any:
        if len(arguments) != len(self._passers):
            raise TypeError(f"{self.function.__name__} takes {len(self._passers)} arguments")
        result, raised = ctypes.c_int64(), _RaisedAddress()
        if self._native(result, raised, *map(operator.call, self._passers, arguments)) > 0:
            raise raised.contents.exception()
        return self._result_type and self._result_type.from_buffer(result).value

    @functools.cached_property
    def _result_type(self) -> Any:
        return None if self.signature[1] is type(None) else c_type(self.signature[1])

    @functools.cached_property
    def _passers(self) -> list[Callable[[Any], Any]]:
        return [passer(parameter) for parameter in self.signature[0]]

    @functools.cached_property
    def _native(self) -> Callable[..., int]:
        from bcsurvey.kernels.cache import load

        # numba's calling convention: a status, after pointers to the result and the exception.
        # It takes every integer as 64 bits, whatever width the annotation gives it in memory.
        kinds = [c_type(int if is_integer(each) else each) for each in self.signature[0]]
        outputs = ctypes.POINTER(ctypes.c_int64), ctypes.POINTER(_RaisedAddress)
        return ctypes.CFUNCTYPE(ctypes.c_int, *outputs, *kinds)(load(self))


class _Raised(ctypes.Structure):
    """How numba passes on `raise Error("constant")`: pickled at compile time."""

    _fields_ = (("pickled", ctypes.c_void_p), ("size", ctypes.c_int32))

    def exception(self) -> BaseException:
        kind, arguments, _location = pickle.loads(ctypes.string_at(self.pickled, self.size))
        return cast(BaseException, kind(*arguments or ()))


_RaisedAddress = ctypes.POINTER(_Raised)

ENTRIES: list[Entry] = []
"""The entries of every module imported so far."""


def entry(function: F) -> F:
    """Marks a kernel that Python calls. It gives a scalar or nothing."""
    ENTRIES.append(Entry(function))
    return cast(F, ENTRIES[-1])

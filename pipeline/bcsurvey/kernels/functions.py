"""The decorators that mark kernels, and the call from Python into compiled code."""

import ctypes
import functools
import pickle
from collections.abc import Callable
from typing import Any, TypeVar, cast, get_type_hints

from bcsurvey.kernels.fingerprint import fingerprint
from bcsurvey.kernels.memory import c_type, is_reference

F = TypeVar("F", bound=Callable[..., Any])


class Kernel:
    """A function that is compiled once, for the types in its annotations."""

    def __init__(self, function: Callable[..., Any], *, always_inline: bool = False) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        self.always_inline = always_inline

    @functools.cached_property
    def signature(self) -> tuple[list[Any], Any]:
        """The annotations of the parameters, and of the result."""
        hints = get_type_hints(self.function, include_extras=True)
        result = hints.pop("return")
        return list(hints.values()), result

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


class Entry(Kernel):
    """A kernel that Python calls in its compiled form, without the GIL."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Taken at import, or a file edited meanwhile would give its name to the old code.
        self.fingerprint = fingerprint(function.__module__)

    def __call__(self, *arguments: Any) -> Any:
        result_type = self.signature[1]
        result, raised = ctypes.c_int64(), ctypes.POINTER(_Raised)()
        values = [
            ctypes.addressof(argument.memory) if by_address else argument
            for by_address, argument in zip(self._by_address, arguments, strict=True)
        ]
        if self._native(ctypes.byref(result), ctypes.byref(raised), *values) > 0:
            raise raised.contents.exception()
        return None if result_type is type(None) else c_type(result_type).from_buffer(result).value

    @functools.cached_property
    def _by_address(self) -> list[bool]:
        return [is_reference(parameter) for parameter in self.signature[0]]

    @functools.cached_property
    def _native(self) -> Callable[..., int]:
        from bcsurvey.kernels.cache import load

        # numba's calling convention: a status, after pointers to the result and the exception.
        parameters = [ctypes.c_void_p, ctypes.c_void_p, *map(c_type, self.signature[0])]
        return ctypes.CFUNCTYPE(ctypes.c_int, *parameters)(load(self))


class _Raised(ctypes.Structure):
    """How numba passes on `raise Error("constant")`: pickled at compile time."""

    _fields_ = (("pickled", ctypes.c_void_p), ("size", ctypes.c_int32))

    def exception(self) -> BaseException:
        kind, arguments, _location = pickle.loads(ctypes.string_at(self.pickled, self.size))
        return cast(BaseException, kind(*arguments or ()))


ENTRIES: list[Entry] = []
"""The entries of every module imported so far."""


def kernel(function: F) -> F:
    """Marks a function that kernels call. Called from Python, it is interpreted."""
    return cast(F, Kernel(function))


def inlined(function: F) -> F:
    """Marks a kernel that is inlined into every caller, whatever its size."""
    return cast(F, Kernel(function, always_inline=True))


def entry(function: F) -> F:
    """Marks a kernel that Python calls. It gives a scalar or nothing."""
    ENTRIES.append(Entry(function))
    return cast(F, ENTRIES[-1])

"""The decorators that mark kernels."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast, get_type_hints

from bcsurvey.kernels.fingerprint import fingerprint
from bcsurvey.kernels.interpreter import interpreted

F = TypeVar("F", bound=Callable[..., Any])


class Kernel:
    """A function that is compiled once, for the types in its annotations."""

    def __init__(
        self, function: Callable[..., Any], *, always_inline: bool = False, is_cold: bool = False
    ) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        self.always_inline = always_inline
        self.is_cold = is_cold

    @functools.cached_property
    def signature(self) -> tuple[list[Any], Any]:
        """The annotations of the parameters, and of the result."""
        hints = get_type_hints(self.function, include_extras=True)
        result = hints.pop("return")
        return list(hints.values()), result

    def __call__(self, *arguments: Any) -> Any:
        return self._interpreted(*arguments)

    @functools.cached_property
    def _interpreted(self) -> Callable[..., Any]:
        return interpreted(self.function)


class Root(Kernel):
    """A kernel that is compiled into an object file, with all that it calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Taken at import, or a file edited meanwhile would give its name to the old code.
        self.fingerprint = fingerprint(function.__module__)


def kernel(function: F) -> F:
    """Marks a function that kernels call. Called from Python, it is interpreted."""
    return cast(F, Kernel(function))


def inlined(function: F) -> F:
    """Marks a kernel that is inlined into every caller, whatever its size."""
    return cast(F, Kernel(function, always_inline=True))


def cold(function: F) -> F:
    """Marks a kernel that a hot loop seldom calls. The loop then gives up no register for it."""
    return cast(F, Kernel(function, is_cold=True))

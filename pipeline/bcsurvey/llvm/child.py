"""Runs functions that use llvmlite in a reused child process."""

import atexit
import contextlib
import resource
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from bcsurvey.processes.pool import CrashError, HangError, Pool, Reply

__all__ = ["LlvmError", "LlvmTimeoutError", "Reply", "call", "memory_cap"]

T = TypeVar("T")

_OWN_MEMORY = 512 << 20  # For Python and LLVM themselves.
_POOL = Pool()
atexit.register(_POOL.close)


class LlvmError(Exception):
    """LLVM refused its input or ended the process. The message includes what it printed."""


class LlvmTimeoutError(LlvmError):
    """The function ran past its time limit."""


def call(function: Callable[..., T], *arguments: Any, seconds: float) -> Reply[T]:
    """Calls a module-level function in a child. Arguments and result must be picklable."""
    try:
        return _POOL.call(function, *arguments, seconds=seconds)
    except HangError as error:
        raise LlvmTimeoutError(f"LLVM took {error.ending}") from None
    except CrashError as error:
        raise LlvmError(f"{error.stderr}\nLLVM stopped: {error.ending}".strip()) from None
    except (RuntimeError, ValueError, MemoryError) as error:  # What llvmlite raises.
        stderr = error.__notes__[-1]
        raise LlvmError(f"{str(error) or type(error).__name__}\n{stderr}".strip()) from error


@contextlib.contextmanager
def memory_cap(allowed: int) -> Iterator[None]:
    """For use in the child: a few bytes of input can make LLVM ask for any amount."""
    before = soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    size = _OWN_MEMORY + allowed
    with contextlib.ExitStack() as stack:
        # macOS refuses a cap below the address space that a process starts with, which is vast.
        with contextlib.suppress(ValueError, OSError):
            if size < (sys.maxsize if soft == resource.RLIM_INFINITY else soft):
                resource.setrlimit(resource.RLIMIT_DATA, (size, hard))
                stack.callback(resource.setrlimit, resource.RLIMIT_DATA, before)
        yield

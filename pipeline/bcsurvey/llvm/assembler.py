"""IR text to bitcode."""

import contextlib
import resource
import sys
from collections.abc import Iterator

from bcsurvey.llvm.child import Reply, call

_OWN_MEMORY = 512 << 20  # For Python and LLVM themselves.


def assemble(text: str, seconds: float, memory: int = 4 << 30) -> Reply[bytes]:
    """Raises `LlvmError` for text that LLVM refuses, or that takes more than `memory` bytes."""
    return call(_assemble, text, memory, seconds=seconds)


def _assemble(text: str, memory: int) -> bytes:
    import llvmlite.binding as llvm

    with (
        _memory_cap(_OWN_MEMORY + memory),  # One line with a vector `splat` can ask for any amount.
        # In a context that had seen another module, LLVM would rename the structs they share.
        llvm.create_context() as context,
        llvm.parse_assembly(text, context) as module,
    ):
        return bytes(module.as_bitcode())


@contextlib.contextmanager
def _memory_cap(size: int) -> Iterator[None]:
    before = soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    with contextlib.ExitStack() as stack:
        # macOS refuses a cap below the address space that a process starts with, which is vast.
        with contextlib.suppress(ValueError, OSError):
            if size < (sys.maxsize if soft == resource.RLIM_INFINITY else soft):
                resource.setrlimit(resource.RLIMIT_DATA, (size, hard))
                stack.callback(resource.setrlimit, resource.RLIMIT_DATA, before)
        yield

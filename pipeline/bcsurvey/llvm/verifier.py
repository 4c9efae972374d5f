"""LLVM's own opinion of a module."""

import re
from typing import NamedTuple

from bcsurvey.llvm.child import LlvmError, LlvmTimeoutError, call, memory_cap

_STRIPPED = re.compile("ignoring (invalid )?debug info")
_OUT_OF_MEMORY = re.compile("LLVM ERROR: out of memory|MemoryError|std::bad_alloc")
_LONGEST_REASON = 200


class Opinion(NamedTuple):
    action: str  # `loads`, `strips`, `refuses`, `aborts`; or `unknown`, if LLVM met a limit.
    reason: str = ""


def opinion_of(bitcode: bytes, seconds: float, memory: int) -> Opinion:
    try:
        refusal, printed = call(_load, bitcode, memory, seconds=seconds)
    except LlvmTimeoutError as error:
        return Opinion("unknown", str(error))
    except LlvmError as error:
        if _OUT_OF_MEMORY.search(str(error)):
            return Opinion("unknown", "LLVM ran out of memory")
        has_exited = "exit status" in str(error).splitlines()[-1]
        return Opinion("refuses" if has_exited else "aborts", _first_line(str(error)))
    if refusal is not None:
        return Opinion("refuses", _first_line(refusal))
    # Stripping happens as the module is read, so `verify` finds nothing afterwards.
    return (
        Opinion("strips", _first_line(printed)) if _STRIPPED.search(printed) else Opinion("loads")
    )


def _load(bitcode: bytes, memory: int) -> str | None:
    """Why LLVM refuses it, if it does."""
    import llvmlite.binding as llvm

    try:
        with (
            memory_cap(memory),
            llvm.create_context() as context,
            llvm.parse_bitcode(bitcode, context) as module,
        ):
            module.verify()
    except RuntimeError as error:
        return str(error).removeprefix("LLVM bitcode parsing error")
    return None


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0].removeprefix("warning: ")[:_LONGEST_REASON]

"""Bitcode back to IR text, for inputs that were text."""

from bcsurvey.llvm.child import LlvmError, call
from bcsurvey.rewriting.errors import RefusedError
from bcsurvey.sources.limits import Limits


def disassemble(bitcode: bytes, limits: Limits) -> bytes:
    try:
        text, warnings = call(_disassemble, bitcode, seconds=limits.llvm_seconds)
    except LlvmError as error:
        raise RefusedError(f"LLVM cannot print it: {error}") from None
    if warnings:
        raise RefusedError(f"LLVM would change it: {warnings}")
    return text.encode()


def _disassemble(bitcode: bytes) -> str:
    import llvmlite.binding as llvm

    with llvm.create_context() as context, llvm.parse_bitcode(bitcode, context) as module:
        return str(module)

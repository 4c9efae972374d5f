"""IR text to bitcode."""

from bcsurvey.llvm.child import Reply, call, memory_cap


def assemble(text: str, seconds: float, memory: int = 4 << 30) -> Reply[bytes]:
    """Raises `LlvmError` for text that LLVM refuses, or that takes more than `memory` bytes."""
    return call(_assemble, text, memory, seconds=seconds)


def _assemble(text: str, memory: int) -> bytes:
    import llvmlite.binding as llvm

    with (
        memory_cap(memory),  # One line with a vector `splat` can ask for any amount.
        # In a context that had seen another module, LLVM would rename the structs they share.
        llvm.create_context() as context,
        llvm.parse_assembly(text, context) as module,
    ):
        return bytes(module.as_bitcode())

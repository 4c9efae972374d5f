"""IR text to bitcode."""

from bcsurvey.llvm.child import Reply, call


def assemble(text: str, seconds: float) -> Reply[bytes]:
    """Raises `LlvmError` for text that LLVM refuses."""
    return call(_assemble, text, seconds=seconds)


def _assemble(text: str) -> bytes:
    import llvmlite.binding as llvm

    # In a context that had seen another module, LLVM would rename the structs they share.
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        return bytes(module.as_bitcode())

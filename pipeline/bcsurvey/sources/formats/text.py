"""LLVM IR as text, which LLVM itself assembles."""

import json
import re

from bcsurvey.llvm.assembler import assemble
from bcsurvey.llvm.child import LlvmError, LlvmTimeoutError
from bcsurvey.sources.faults import Code, InputError
from bcsurvey.sources.region import Region

_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_DROPPED_DEBUG_INFO = re.compile(r"ignoring (invalid )?debug info")
_OUT_OF_MEMORY = re.compile(
    r"^(LLVM ERROR: out of memory|MemoryError|.*std::bad_alloc$)", re.MULTILINE
)
_LONGEST_MESSAGE = 1000


def assembled(file: Region) -> tuple[bytes, str | None]:
    """The bitcode, and what LLVM said if it dropped the debug info."""
    limits = file.allowance.limits
    limits.check("module_bytes", file.size, "the text")
    file.allowance.spend_module(file.size)
    memory = limits.expansion_bytes + limits.expansion_ratio * file.size
    try:
        bitcode, printed = assemble(_decoded(file.peek(0, file.size)), limits.llvm_seconds, memory)
    except LlvmTimeoutError as error:
        raise InputError(Code.OVER_LIMIT, f"{error}, which is limits.llvm_seconds") from None
    except LlvmError as error:
        if _OUT_OF_MEMORY.search(str(error)):
            allowed = "limits.expansion_bytes plus limits.expansion_ratio times the text"
            raise InputError(Code.OVER_LIMIT, f"LLVM needs more memory than {allowed}") from None
        raise InputError(Code.INVALID_TEXT, _shortened(str(error))) from None
    limits.check("module_bytes", len(bitcode), "the module")
    return bitcode, _shortened(printed) if _DROPPED_DEBUG_INFO.search(printed) else None


def _decoded(content: bytes) -> str:
    try:
        # json's rule for telling UTF-8, -16 and -32 apart serves any text that starts in ASCII.
        text = content.decode(json.detect_encoding(content), "surrogateescape")
    except UnicodeError as error:
        raise InputError(Code.INVALID_TEXT, str(error)) from None
    if not text.strip():
        raise InputError(Code.INVALID_TEXT, "the file is empty")
    if "\0" in text:  # llvmlite would silently stop there.
        raise InputError(Code.INVALID_TEXT, "it holds a NUL character, so it is no text")
    if text.isascii():
        return text
    # To LLVM a string is bytes, and `\E9` is the same as that byte.
    return _NOT_UTF8.sub(lambda byte: f"\\{ord(byte[0]) & 0xFF:02X}", text)


def _shortened(message: str) -> str:
    message = message.removeprefix("LLVM IR parsing error\n").replace("<string>:", "line ")
    message = re.sub(r"\n(.*)\n[ \t]*\^\s*", r", in `\1`", message)  # The caret's column is named.
    return message[:_LONGEST_MESSAGE]

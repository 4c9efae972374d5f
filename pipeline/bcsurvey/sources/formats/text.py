"""LLVM IR as text, which LLVM itself assembles."""

import itertools
import json
import re
from collections.abc import Iterator

from bcsurvey.llvm.assembler import assemble
from bcsurvey.llvm.child import LlvmError, LlvmTimeoutError
from bcsurvey.sources.faults import Code, InputError, damaged
from bcsurvey.sources.limits import Allowance, Limits
from bcsurvey.sources.promises import stand_in
from bcsurvey.sources.region import UNKNOWN_SIZE, Member, Region

_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_DROPPED_DEBUG_INFO = re.compile(r"ignoring (invalid )?debug info")
_OUT_OF_MEMORY = re.compile(
    r"^(LLVM ERROR: out of memory|MemoryError|.*std::bad_alloc$)", re.MULTILINE
)
_LONGEST_MESSAGE = 1000
_START = "__CLANG_OFFLOAD_BUNDLE____START__"
_BUNDLE_LINE = re.compile(
    r"(?<![^\r\n]); __CLANG_OFFLOAD_BUNDLE____(?P<mark>START|END)__ (?P<target>\S{1,256})"
)


def decoded(file: Region) -> str:
    allowance, limits = file.allowance, file.allowance.limits
    if not file.is_stream:
        limits.check("module_bytes", file.size, "the text")
    # Text is held several times over on its way to LLVM, so it may expand less than bitcode.
    most = limits.text_expansion_bytes + limits.expansion_ratio * allowance.stored_bytes
    content = file.peek(0, min(most, limits.module_bytes) + 1)
    limits.check("module_bytes", len(content), "the text")
    if len(content) > most:
        allowed = f"limits.text_expansion_bytes = {limits.text_expansion_bytes}"
        allowed += f" plus limits.expansion_ratio = {limits.expansion_ratio} times the file's size"
        raise InputError(Code.OVER_LIMIT, f"the text expands to more than {allowed}")
    if file.size not in (len(content), UNKNOWN_SIZE):
        raise damaged("the text reaches past the end: the file is truncated or corrupt")
    allowance.spend_module(len(content))
    return _decoded(content)


def is_bundle(text: str) -> bool:
    return _START in text and _BUNDLE_LINE.search(text) is not None


def bundled(text: str, allowance: Allowance) -> Iterator[Member]:
    """The modules of an offload bundle, each between two lines that name its target."""
    lines = _BUNDLE_LINE.finditer(text)
    for start, end in itertools.zip_longest(lines, lines):
        allowance.spend_member()
        target = start["target"]
        if not end or (start["mark"], end["mark"], end["target"]) != ("START", "END", target):
            raise damaged(f"the code for {target!r} has no end: the bundle is truncated or corrupt")
        if (module := text[start.end() : end.start()].encode()).strip():
            content = Region.of_bytes(module, allowance)
            yield Member(start.start(), target, len(module), content, is_text=True)


def assembled(text: str, limits: Limits) -> tuple[bytes, str | None]:
    """The bitcode, and what LLVM said if it dropped the debug info."""
    memory = limits.expansion_bytes + limits.expansion_ratio * len(text)
    try:
        bitcode, printed = assemble(text, limits.llvm_seconds, memory)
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
    if not text or text.isspace():
        raise InputError(Code.INVALID_TEXT, "the file is empty")
    if cause := stand_in(content[:512]):
        raise InputError(Code.INVALID_TEXT, cause)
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

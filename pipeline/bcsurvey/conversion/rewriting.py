"""Swaps a module's tags, in a child process. llvmlite reaches metadata only through text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# LLVM indents every line of a function's body, and no string spans lines. So a match without a
# quotation mark after it is an attachment, and not part of a string.
_TAG = r'(?m)^( .*, !tbaa !)(\d+)(?=[^"\n]*$)'
_COPY = r'(?m)^( .*, !tbaa\.struct !)(\d+)(?=[^"\n]*$)'
_ERRNO_LIST = r"(?m)^!llvm\.errno\.tbaa = .*"


class Replacement(NamedTuple):
    old: int  # Any number that identifies the old node.
    new: int | None  # The number of a definition, or None to keep the node.


class Edits(NamedTuple):
    """The new nodes, and a replacement for each reference in the order that LLVM prints them."""

    definitions: str
    tags: list[Replacement]
    copies: list[Replacement]
    errno_tags: list[Replacement]


def rewrite(bitcode: bytes, edits: Edits) -> bytes:
    import llvmlite.binding as llvm

    # A second context, since in the first LLVM would rename the structs.
    with llvm.create_context() as context, llvm.parse_bitcode(bitcode, context) as module:
        text = str(module)
    text = _replace(_TAG, edits.tags, text)
    text = _replace(_COPY, edits.copies, text) if edits.copies else text
    text = re.sub(_ERRNO_LIST, lambda line: _replace(r"(!)(\d+)", edits.errno_tags, line[0]), text)
    with (
        llvm.create_context() as context,
        llvm.parse_assembly(f"{text}\n{edits.definitions}", context) as module,
    ):
        module.verify()
        return bytes(module.as_bitcode())


def _replace(pattern: str, replacements: list[Replacement], text: str) -> str:
    """Pairs matches with replacements by order, and checks that the pairing holds together."""
    pending: Iterator[Replacement] = iter(replacements)
    printed_as: dict[int, str] = {}
    changed = ValueError("LLVM adds, drops or moves tags as it upgrades this module")

    def substitute(match: re.Match[str]) -> str:
        replacement = next(pending, None)
        if replacement is None or printed_as.setdefault(replacement.old, match[2]) != match[2]:
            raise changed
        return match[0] if replacement.new is None else f"{match[1]}{replacement.new}"

    text = re.sub(pattern, substitute, text)
    if next(pending, None) is not None:
        raise changed
    return text

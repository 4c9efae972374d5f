"""Swaps a module's tags, in a child process. llvmlite reaches metadata only through text."""

import re
from typing import NamedTuple

# No string spans lines, so a match with no quotation mark after it is not part of one.
_TAG = r'(, !tbaa !)(\d+)(?=[^"\n]*\n)'
_COPY = r'(, !tbaa\.struct !)(\d+)(?=[^"\n]*\n)'
_ERRNO_LIST = r"\n!llvm\.errno\.tbaa = .*"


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
    start = max(text.find("\ndefine "), 0)  # A tag on a global variable means nothing.
    head, rest = text[:start], _replace(_TAG, edits.tags, text[start:])
    rest = _replace(_COPY, edits.copies, rest) if edits.copies else rest
    rest = re.sub(_ERRNO_LIST, lambda line: _replace(r"(!)(\d+)", edits.errno_tags, line[0]), rest)
    with (
        llvm.create_context() as context,
        llvm.parse_assembly(f"{head}{rest}\n{edits.definitions}", context) as module,
    ):
        module.verify()
        return bytes(module.as_bitcode())


def _replace(pattern: str, replacements: list[Replacement], text: str) -> str:
    """Pairs matches with replacements by order, and checks that the pairing holds together."""
    pieces = re.split(pattern, text)
    pairs = list(zip(replacements, pieces[2::3], strict=False))
    numbers = {(each, printed): str(each.new or printed) for each, printed in set(pairs)}
    printed_as = {each.old: printed for each, printed in numbers}
    is_consistent = all(printed_as[each.old] == printed for each, printed in numbers)
    if len(pieces) != 3 * len(replacements) + 1 or not is_consistent:
        raise ValueError("LLVM adds, drops or moves tags as it upgrades this module")
    pieces[2::3] = map(numbers.__getitem__, pairs)
    return "".join(pieces)

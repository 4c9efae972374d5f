"""How paths and member names are written in a `source`: as valid text, and no two alike."""

import os
import re
from collections.abc import Container

SEPARATOR = "!"


def spell(name: str) -> str:
    """A path as valid UTF-8: other bytes become `\\xNN`, as does a backslash before an `x`."""
    if name.isascii() and "\\" not in name:
        return name
    return os.fsencode(name.replace("\\x", "\\x5cx")).decode(errors="backslashreplace")


def unspell(text: str) -> str:
    """The path that `spell` or `spell_among` wrote as `text`."""
    escape = re.compile(rb"\\x([0-9a-f]{2})")
    return os.fsdecode(escape.sub(lambda match: bytes([int(match[1], 16)]), text.encode()))


def spell_member(name: str) -> str:
    return spell(name).replace(SEPARATOR, "\\x21")


def spell_among(name: str, siblings: Container[str]) -> str:
    """Escapes `!` only in a name that could be taken for a member of a sibling."""
    if SEPARATOR in name and any(file in siblings for file in possible_files(name)[:-1]):
        return spell_member(name)
    return spell(name)


def possible_files(source: str) -> list[str]:
    """Each prefix of `source` that could be its file, shortest first."""
    return [source[: match.start()] for match in re.finditer(SEPARATOR, source)] + [source]


class UniqueNames:
    """Tells repeated names apart: `a.o`, `a.o#2`, `a.o#3`."""

    def __init__(self) -> None:
        self._uses: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self._uses)

    def claim(self, name: str) -> str:
        unique = name
        while unique in self._uses:
            self._uses[name] += 1
            unique = f"{name}#{self._uses[name]}"
        self._uses[unique] = 1
        return unique

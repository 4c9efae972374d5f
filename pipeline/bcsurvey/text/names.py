"""Makes names and paths short enough to read."""

import ast
import functools
import os
import posixpath
import re
import subprocess
import sys
from collections.abc import Sequence

import pycxxfilt

ELLIPSIS = "..."
NAME_WIDTH = 60
PATH_WIDTH = 48

_SYMBOL = re.compile(r"(?<![\w$])_?(_[ZR][\w$]+(?:\.+[\w$]+)*)|(?<!\S)(\.?\?[\w$?@<>]+@[\w$?@]*)")
_LONGEST_SYMBOL = 4096
_BACK_REFERENCE = re.compile(r"[STB][0-9A-Za-z]{0,2}_|Dp")
_SAFE_EXPANSION = 1 << 26
_DEMANGLE_APART = """
import resource, signal, sys, pycxxfilt
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_DATA, (1 << 27, 1 << 27))
for symbol in sys.stdin:
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.25)
    try:
        print(ascii((pycxxfilt.demangle(symbol[:-1]) or "")[: 1 << 16]), flush=True)
    except ValueError:
        print("''", flush=True)
"""

_NOISE = re.compile(r"^typeinfo name for |(?<=std::)__(?:1|cxx11)::|\[abi:\w+\]")
_RUST_HASH = re.compile(r"::h[0-9a-f]{16}(?: \(.*\))?$")
_RUST_ESCAPE = re.compile(r"(?:(?:^|(?<=::))_)?\$(\w+?)\$")
_RUST_ESCAPES = dict(zip(("SP", "BP", "RF", "LT", "GT", "LP", "RP", "C"), "@*&<>(),", strict=True))
_BRACKET = re.compile(r"operator\s?(?:<=>|<<?|>>?|->)|->|([<(])|([>)])")


def as_stored(argument: str) -> str:
    """Bytes of a command line that are no UTF-8 become `\\xNN`, as they did in the run."""
    return os.fsencode(argument).decode(errors="backslashreplace")


@functools.lru_cache(4096)
def demangled(text: str) -> str:
    """The text, with each C++ or Rust symbol in it as the source has it."""
    return demangled_all([text])[0]


def demangled_all(texts: Sequence[str]) -> list[str]:
    """As `demangled`, and far quicker for many."""
    symbols = {found[1] or found[2] for text in texts for found in _SYMBOL.finditer(text)}
    symbols = {symbol for symbol in symbols if len(symbol) <= _LONGEST_SYMBOL}
    risky = sorted(filter(_may_explode, symbols))
    expanded = {symbol: _expanded(symbol) for symbol in symbols.difference(risky)}
    expanded |= zip(risky, _expanded_apart(risky), strict=True)

    def readable(found: re.Match[str]) -> str:
        return _tidied(expanded.get(found[1] or found[2], "")) or found[0]

    return [_SYMBOL.sub(readable, text) for text in texts]


def short_name(name: str, width: int = NAME_WIDTH) -> str:
    """Demangles, then leaves out arguments from the innermost on, and at last outer scopes."""
    name = demangled(name) or "(unnamed)"
    for depth in (3, 2, 1):
        if len(name) > width:
            name = _without_arguments(name, depth)
    if len(name) <= width:
        return name
    room = width - len(ELLIPSIS)
    if 0 <= (scope := name.find("::", len(name) - room)) < len(name) - room // 3:
        return ELLIPSIS + name[scope:]
    return name[: room // 2] + ELLIPSIS + name[-(room // 2) :]


def tidy_path(path: str) -> str:
    """Compilers reach their headers through many `..`."""
    return posixpath.normpath(path) if "/." in path and "://" not in path else path


def short_path(path: str, width: int = PATH_WIDTH) -> str:
    """The end of a path, from a folder's start if there is one."""
    if len(path) > width:
        path = tidy_path(path)
    if len(path) <= width:
        return path
    end = path[len(ELLIPSIS) - width :]
    return ELLIPSIS + end[max(end.find("/"), 0) :]


def _tidied(text: str) -> str:
    if _RUST_HASH.search(text):  # Rust's older scheme is Itanium's, with escapes of its own.
        return _RUST_ESCAPE.sub(_rust_character, _RUST_HASH.sub("", text).replace("..", "::"))
    return _NOISE.sub("", text)


def _may_explode(symbol: str) -> bool:
    """Each back reference can double the result."""
    references = _BACK_REFERENCE.findall(symbol) if symbol[0] == "_" else re.findall(r"\d", symbol)
    return len(symbol) << len(references) > _SAFE_EXPANSION


def _expanded(symbol: str) -> str:
    try:
        return pycxxfilt.demangle(symbol) or ""
    except ValueError:
        return ""


def _expanded_apart(symbols: list[str]) -> list[str]:
    """In a process of bounded time and memory. A symbol that ends it gives no text."""
    texts: list[str] = []
    while left := symbols[len(texts) :]:
        command = [sys.executable, "-P", "-Xutf8", "-c", _DEMANGLE_APART]
        given = "".join(f"{symbol}\n" for symbol in left).encode()
        done = subprocess.run(command, input=given, capture_output=True, check=False)
        texts += map(ast.literal_eval, done.stdout.decode().split("\n")[:-1])
        texts += [""] * (len(texts) < len(symbols))
    return texts


def _rust_character(escape: re.Match[str]) -> str:
    if re.fullmatch("u[0-9a-f]{2,4}", escape[1]):
        return chr(int(escape[1][1:], 16))
    return _RUST_ESCAPES.get(escape[1], escape[0])


def _without_arguments(name: str, depth: int) -> str:
    """Replaces what stands inside `depth` pairs of brackets.

    Those that follow no name stay, such as Rust's `<T as Trait>` and a remark in parentheses.
    """
    kept, level, start, opened = [], 0, 0, 0
    for bracket in _BRACKET.finditer(name):
        if bracket[1]:
            level += 1
            if level == depth:
                opened = bracket.end()
        elif bracket[2] and level:
            stays = name[max(opened - 2, 0) : opened] in ("<", ":<", "(", " (")
            if level == depth and not stays and bracket.start() - opened > len(ELLIPSIS):
                kept += [name[start:opened], ELLIPSIS]
                start = bracket.start()
            level -= 1
    return "".join([*kept, name[start:]])

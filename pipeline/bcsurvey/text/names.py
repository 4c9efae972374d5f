"""Makes names and paths short enough to read."""

import functools
import os
import posixpath
import re
import subprocess
import sys

import pycxxfilt

ELLIPSIS = "..."
NAME_WIDTH = 60
PATH_WIDTH = 48

_SYMBOL = re.compile(r"(?<![\w$])_?(_[ZR][\w$]+(?:\.+[\w$]+)*)|(?<!\S)(\.?\?[\w$?@<>]+@[\w$?@]*)")
_LONGEST_SYMBOL = 4096
_BACK_REFERENCE = re.compile(r"[STB][0-9A-Za-z]{0,2}_|Dp")
_SAFE_EXPANSION = 1 << 26
_DEMANGLE_APART = """
import resource, sys, pycxxfilt
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_CPU, (1, 1))
resource.setrlimit(resource.RLIMIT_DATA, (1 << 27, 1 << 27))
sys.stdout.buffer.write(pycxxfilt.demangle(sys.argv[1]).encode())
"""

_NOISE = re.compile(r"^typeinfo name for |(?<=std::)__(?:1|cxx11)::|\[abi:\w+\]")
_RUST_HASH = re.compile(r"::h[0-9a-f]{16}(?: \(.*\))?$")
_RUST_ESCAPE = re.compile(r"(?:(?:^|(?<=::))_)?\$(\w+?)\$")
_RUST_ESCAPES = dict(zip(("SP", "BP", "RF", "LT", "GT", "LP", "RP", "C"), "@*&<>(),", strict=True))
_BRACKET = re.compile(r"operator\s?(?:<=>|<<?|>>?|->)|->|([<(])|([>)])")


def as_stored(argument: str) -> str:
    """Bytes of a command line that are no UTF-8 become `\\xNN`, as they did in the run."""
    return os.fsencode(argument).decode(errors="backslashreplace")


def demangled(text: str) -> str:
    """The text, with each C++ or Rust symbol in it as the source has it."""
    return _SYMBOL.sub(lambda found: _demangled(found[1] or found[2]) or found[0], text)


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


def short_path(path: str, width: int = PATH_WIDTH) -> str:
    """The end of a path, from a folder's start if there is one."""
    if len(path) > width and "://" not in path:
        path = posixpath.normpath(path)  # Compilers reach their headers through many `..`.
    if len(path) <= width:
        return path
    end = path[len(ELLIPSIS) - width :]
    return ELLIPSIS + end[max(end.find("/"), 0) :]


@functools.lru_cache(4096)
def _demangled(symbol: str) -> str | None:
    if len(symbol) > _LONGEST_SYMBOL:
        return None
    text = _expanded(symbol)
    if text is None:
        return None
    if _RUST_HASH.search(text):  # Rust's older scheme is Itanium's, with escapes of its own.
        return _RUST_ESCAPE.sub(_rust_character, _RUST_HASH.sub("", text).replace("..", "::"))
    return _NOISE.sub("", text)


def _expanded(symbol: str) -> str | None:
    """Each back reference can double the result, so a symbol with many gets a bounded process."""
    references = _BACK_REFERENCE.findall(symbol) if symbol[0] == "_" else re.findall(r"\d", symbol)
    if len(symbol) << len(references) > _SAFE_EXPANSION:
        command = [sys.executable, "-P", "-c", _DEMANGLE_APART, symbol]
        done = subprocess.run(command, capture_output=True, check=False)
        return (
            None
            if done.returncode
            else done.stdout[: _LONGEST_SYMBOL * 16].decode(errors="replace")
        )
    try:
        return pycxxfilt.demangle(symbol)
    except ValueError:
        return None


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

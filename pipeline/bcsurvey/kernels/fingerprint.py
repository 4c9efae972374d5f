"""A hash of a module's source, and of the source of all that it imports from us."""

import functools
import hashlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_SOURCE_ROOT = str(Path(__file__).parents[2])
_PACKAGE = "bcsurvey"
# Parsing every file would slow each start. The linter keeps an import at the start of its line.
_IMPORT = re.compile(r"\n *(?:from +([\w.]+) +)?import +(\([^)]*\)|(?:.*\\\n)*.*)")
_NAME = re.compile(r"[\w.]+")


class _Source(NamedTuple):
    digest: bytes
    size: int
    imports: list[str]  # Their paths.


@functools.cache
def fingerprint(module: str) -> bytes:
    return hashlib.sha256(b"".join(source.digest for source in _sources(module))).digest()


def source_bytes(module: str) -> int:
    return sum(source.size for source in _sources(module))


def _sources(module: str) -> Iterator[_Source]:
    start = str(sys.modules[module].__file__)
    own_root = str(Path(start).parents[module.count(".") + start.endswith("__init__.py")])
    seen, pending = {start}, [start]
    while pending:
        source = _source(pending.pop(), own_root)
        yield source
        pending += [path for path in source.imports if path not in seen]
        seen.update(source.imports)


@functools.cache
def _source(path: str, own_root: str) -> _Source:
    text = Path(path).read_bytes()
    found: list[str] = []
    for package, names in _IMPORT.findall("\n" + text.decode()):
        for name in _NAME.findall(names) or [""]:
            dotted = f"{package.removesuffix('.')}.{name}" if package else name
            if dotted.partition(".")[0] == _PACKAGE:
                found += _files(_SOURCE_ROOT, dotted)
            elif dots := len(dotted) - len(dotted.lstrip(".")):
                folders = Path(path).parents
                found += _files(str(folders[min(dots, len(folders)) - 1]), dotted[dots:])
            elif own_root != _SOURCE_ROOT:  # A kernel from outside the package has neighbours.
                found += _files(own_root, dotted)
    return _Source(hashlib.sha256(text).digest(), len(text), list(dict.fromkeys(found)))


@functools.cache
def _files(root: str, dotted: str) -> tuple[str, ...]:
    """Of a module and the packages around it. The last part may be a name in it instead."""
    if not dotted:
        return ()
    outer = dotted.rpartition(".")[0]
    around = _files(root, outer)
    if outer and around and not around[-1].endswith("__init__.py"):
        return around
    base = os.path.join(root, *dotted.split("."))
    return (*around, *filter(os.path.isfile, (f"{base}.py", f"{base}/__init__.py")))

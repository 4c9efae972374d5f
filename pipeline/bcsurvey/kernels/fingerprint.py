"""A hash of a module's source, and of the source of all that it imports from us."""

import functools
import hashlib
import os
import re
import sys
from pathlib import Path

_SOURCE_ROOT = Path(__file__).parents[2]
_PACKAGE = "bcsurvey"
# Parsing every file would slow each start. The linter keeps an import at the start of its line.
_IMPORT = re.compile(r"\n *(?:from +([\w.]+) +)?import +(\([^)]*\)|(?:.*\\\n)*.*)")


@functools.cache
def fingerprint(module: str) -> bytes:
    return hashlib.sha256(sources(module)).digest()


def sources(module: str) -> bytes:
    start = Path(str(sys.modules[module].__file__))
    own_root = start.parents[module.count(".") + (start.name == "__init__.py")]
    seen, pending = {start}, [start]
    texts = []
    while pending:
        source, imported = _source_and_imports(pending.pop(), own_root)
        texts.append(source)
        pending += [path for path in imported if path not in seen]
        seen.update(imported)
    return b"".join(texts)


@functools.cache
def _source_and_imports(path: Path, own_root: Path) -> tuple[bytes, list[Path]]:
    source = path.read_bytes()
    found: list[Path] = []
    for package, names in _IMPORT.findall("\n" + source.decode()):
        for name in re.findall(r"[\w.]+", names) or [""]:
            dotted = f"{package.removesuffix('.')}.{name}" if package else name
            if dots := len(dotted) - len(dotted.lstrip(".")):
                found += _files(path.parents[min(dots, len(path.parents)) - 1], dotted[dots:])
            elif dotted.partition(".")[0] == _PACKAGE:
                found += _files(_SOURCE_ROOT, dotted)
            elif own_root != _SOURCE_ROOT:  # A kernel from outside the package has neighbours.
                found += _files(own_root, dotted)
    return source, list(dict.fromkeys(found))


@functools.cache
def _files(root: Path, dotted: str) -> tuple[Path, ...]:
    """Of a module and the packages around it. The last part may be a name in it instead."""
    if not dotted:
        return ()
    outer = dotted.rpartition(".")[0]
    around = _files(root, outer)
    if outer and around and around[-1].name != "__init__.py":
        return around
    base = os.path.join(root, *dotted.split("."))
    return (*around, *map(Path, filter(os.path.isfile, (f"{base}.py", f"{base}/__init__.py"))))

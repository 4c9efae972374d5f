"""A hash of a module's source, and of the source of all that it imports from us."""

import functools
import hashlib
import re
import sys
from pathlib import Path

_SOURCE_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^\s*from (bcsurvey[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@functools.cache
def fingerprint(module: str) -> bytes:
    start = Path(str(sys.modules[module].__file__))
    seen, pending = {start}, [start]
    digest = hashlib.sha256()
    while pending:
        source, imported = _source_and_imports(pending.pop())
        digest.update(source)
        pending += [path for path in imported if path not in seen]
        seen.update(imported)
    return digest.digest()


@functools.cache
def _source_and_imports(path: Path) -> tuple[bytes, list[Path]]:
    source = path.read_bytes()
    candidates = []
    for package, names in _IMPORT.findall(source.decode()):
        base = _SOURCE_ROOT.joinpath(*package.split("."))
        candidates += [base.with_suffix(".py"), base / "__init__.py"]
        if base.is_dir():
            candidates += [base / f"{name}.py" for name in re.findall(r"\w+", names)]
    return source, [candidate for candidate in dict.fromkeys(candidates) if candidate.is_file()]

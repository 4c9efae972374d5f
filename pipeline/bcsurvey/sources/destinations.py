"""Where the modules that a command writes go. Nothing is ever overwritten."""

import contextlib
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

import xxhash

from bcsurvey.errors import SurveyError
from bcsurvey.sources.items import ModuleBytes
from bcsurvey.sources.names import SEPARATOR, possible_files, unspell

_LONGEST_NAME = 200  # Bytes. File systems allow 255, and a suffix may be added.
_SUFFIX = re.compile(r"(?<=.)\.(?:bc|ll|o|obj)(#\d+)?$")  # `a.o#2` is an archive's second `a.o`.


def relative_path(module: ModuleBytes) -> PurePosixPath:
    """Its path within its input, as `.bc`, under the name of an input that is an archive."""
    key = module.key
    if os.path.isfile(unspell(module.source)):
        return _bitcode_path(key.split("/"))
    if module.source.endswith(SEPARATOR + key):
        key = f"{PurePosixPath(module.source.removesuffix(SEPARATOR + key)).name}/{key}"
    return path_of_key(key)


def path_of_key(key: str) -> PurePosixPath:
    """A relative path that ends in `.bc`. An archive becomes a folder, which no member leaves."""
    return _bitcode_path(map(unspell, re.split(f"[/{SEPARATOR}]", key)))


def _bitcode_path(names: Iterable[str]) -> PurePosixPath:
    *folders, file = [_plain(name) for name in names if name not in ("", ".")] or ["_"]
    return PurePosixPath(*folders, _SUFFIX.sub(r"\1", file) + ".bc")


def _plain(name: str) -> str:
    """One step down, whatever the name says."""
    spelled = os.fsencode("__" if name == ".." else re.sub("[/\0]", "_", name))
    if len(spelled) <= _LONGEST_NAME:
        return os.fsdecode(spelled)
    digest = xxhash.xxh3_64_hexdigest(spelled)
    return f"{spelled[: _LONGEST_NAME - len(digest)].decode(errors='ignore')}-{digest}"


def check_destinations(destinations: Mapping[str, Path], sources: Iterable[str]) -> None:
    """Raises `SurveyError` if two modules would share a path, or one would replace an input."""
    owners: dict[Path, str] = {}
    for source, path in destinations.items():
        other = owners.setdefault(Path(os.path.realpath(path.parent), path.name), source)
        if other != source:
            raise SurveyError(f"{other} and {source} would both be written to {path}")
    for path, source in owners.items():
        for folder in filter(owners.__contains__, path.parents):
            raise SurveyError(f"{owners[folder]} and {source} would both need the path {folder}")
    inputs = {_identity(unspell(file)) for source in sources for file in possible_files(source)}
    inputs.discard(None)
    for path in destinations.values():
        if _identity(path) in inputs:
            raise SurveyError(f"{path} is an input, and is never overwritten: choose another -o")


def write_new(path: Path, data: bytes | memoryview) -> None:
    """Readers see the whole file or none. One that is there already must have these bytes."""
    if os.path.lexists(path):
        if not path.is_file() or path.read_bytes() != data:
            raise occupied(path)
        return
    with staged(path) as partial:
        partial.write_bytes(data)


@contextlib.contextmanager
def staged(path: Path) -> Iterator[Path]:
    """A file to write, which becomes `path` if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        if os.path.lexists(path):
            raise occupied(path)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def occupied(path: Path) -> SurveyError:
    return SurveyError(
        f"{path} exists and is not what this command gives. Nothing is overwritten:"
        " remove it, or choose another -o"
    )


def _identity(path: str | Path) -> tuple[int, int] | None:
    with contextlib.suppress(OSError, ValueError):
        status = os.stat(path)
        return status.st_dev, status.st_ino
    return None

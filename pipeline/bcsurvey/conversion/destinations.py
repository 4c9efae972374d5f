"""Where converted modules go."""

import contextlib
import os
import re
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from bcsurvey.errors import SurveyError
from bcsurvey.sources.items import ModuleBytes
from bcsurvey.sources.names import SEPARATOR, possible_files, unspell


def relative_path(module: ModuleBytes) -> PurePosixPath:
    """Its path within its input, as `.bc`. An archive becomes a folder, which no member leaves."""
    key = module.key
    if module.source.endswith(SEPARATOR + key):  # The input is the archive itself.
        key = f"{PurePosixPath(module.source.removesuffix(SEPARATOR + key)).name}/{key}"
    is_plain_file = os.path.isfile(unspell(module.source))
    pieces = re.split("/" if is_plain_file else f"[/{SEPARATOR}]", key)
    names = [piece if not is_plain_file else unspell(piece) for piece in pieces]
    path = PurePosixPath(*("__" if name == ".." else name for name in names if name))
    # `a.o#2` is an archive's second `a.o`.
    return path.with_name(
        re.sub(r"(?<=.)\.(?:bc|ll|o|obj)(#\d+)?$", r"\1", path.name or "_") + ".bc"
    )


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
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        staged.write_bytes(data)
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)


def occupied(path: Path) -> SurveyError:
    return SurveyError(
        f"{path} exists and is not what this conversion gives. Nothing is overwritten:"
        " remove it, or choose another -o"
    )


def _identity(path: str | Path) -> tuple[int, int] | None:
    with contextlib.suppress(OSError, ValueError):
        status = os.stat(path)
        return status.st_dev, status.st_ino
    return None

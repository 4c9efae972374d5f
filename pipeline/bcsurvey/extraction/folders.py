"""Modules as `.bc` files in a folder."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

import polars as pl
import xxhash

from bcsurvey.errors import SurveyError
from bcsurvey.extraction.fetching import Module
from bcsurvey.sources.destinations import occupied, path_of_key, write_new


def write_folder(folder: Path, rows: pl.DataFrame, modules: Iterable[Module]) -> None:
    """Nothing is written if any file would be replaced, or would lie outside the folder."""
    paths = [folder / path for path in _distinct_paths(rows["key"])]
    for parent in {folder, *(path.parent for path in paths)}:
        _check_folder(parent, folder)
    for path, content_hash in zip(paths, rows["content_hash"], strict=True):
        if os.path.lexists(path) and not _holds(path, content_hash):
            raise occupied(path)
    folder.mkdir(parents=True, exist_ok=True)
    destinations = dict(zip(rows["source"], paths, strict=True))
    for module in modules:
        write_new(destinations[module.source], module.data)


def _distinct_paths(keys: Iterable[str]) -> Iterator[PurePosixPath]:
    """`a.o` and `a.bc` would share a path, as would `A.o` on macOS, so later ones are numbered."""
    paths = [path_of_key(key) for key in keys]
    parents = {path.parent for path in paths}
    uses = {str(folder).casefold(): 1 for parent in parents for folder in (parent, *parent.parents)}
    for wanted in paths:
        path, name = wanted, str(wanted).casefold()
        while str(path).casefold() in uses:
            uses[name] += 1
            path = wanted.with_stem(f"{wanted.stem}#{uses[name]}")
        uses[str(path).casefold()] = 1
        yield path


def _check_folder(folder: Path, root: Path) -> None:
    if not Path(os.path.realpath(folder)).is_relative_to(os.path.realpath(root)):
        raise SurveyError(f"a link leads {folder} out of {root}: remove it, or choose another -o")
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise occupied(nearest)


def _holds(path: Path, content_hash: str) -> bool:
    return path.is_file() and xxhash.xxh3_128_hexdigest(path.read_bytes()) == content_hash

"""Lists folders one level at a time, so that workers can share the job."""

import os
import stat
from collections.abc import Container, Iterable, Iterator

from bcsurvey.sources import remote
from bcsurvey.sources.names import spell_among
from bcsurvey.sources.stamps import local_stamp
from bcsurvey.sources.units import Folder, Unit

LINK = "link to what is read anyway"


def list_folder(folder: Folder) -> list[Unit | Folder]:
    """What is directly in a folder, by name. What cannot be listed is a unit that fails to read."""
    try:
        return list(_list_remote(folder, folder.url) if folder.url else _list_local(folder))
    except OSError as error:
        path, url = folder.path, folder.url
        return [Unit(folder.source, folder.key, folder.origin, path, url, 0, str(error.errno))]


def walk(entries: Iterable[Unit | Folder]) -> Iterator[Unit]:
    """Every unit among and under the entries, depth first."""
    pending = list(entries)[::-1]
    while pending:
        entry = pending.pop()
        if isinstance(entry, Folder):
            pending += reversed(list_folder(entry))
        else:
            yield entry


def is_within(path: str, roots: Container[str]) -> bool:
    return path in roots or is_below(path, roots)


def is_below(path: str, roots: Container[str]) -> bool:
    while path.strip("/"):
        path = path.rpartition("/")[0]
        if (path or "/") in roots:
            return True
    return False


def _list_local(folder: Folder) -> Iterator[Unit | Folder]:
    with os.scandir(folder.path) as listing:
        entries = {entry.name: entry for entry in listing}
    for name in sorted(entries):
        yield from _local_entry(folder, entries[name], *_names(folder, name, entries))


def _local_entry(
    folder: Folder, entry: os.DirEntry[str], source: str, key: str
) -> Iterator[Unit | Folder]:
    def unopened(skip: str | None) -> Unit:
        return Unit(source, key, folder.origin, entry.path, None, 0, str(skip), skip)

    try:
        status = entry.stat()
    except OSError:  # Reading it will say why, if its name promises a module.
        is_noise = entry.is_symlink() and not entry.name.endswith((".bc", ".ll"))
        yield unopened("broken link" if is_noise else None)
        return
    path, covered = entry.path, folder.covered  # A folder's path is real, so this one is too.
    if entry.is_symlink():
        path = os.path.realpath(path)
        if is_within(path, covered) or is_within(folder.path, {path}):
            yield unopened(LINK)
            return
    if stat.S_ISREG(status.st_mode):
        stamp = local_stamp(entry.path, status)
        yield Unit(source, key, folder.origin, entry.path, None, status.st_size, stamp)
    elif not stat.S_ISDIR(status.st_mode):
        yield unopened("special file")
    elif path not in folder.excluded and path not in covered:
        covered = covered | {path} if entry.is_symlink() else covered
        yield folder._replace(source=source, key=key, path=path, covered=covered)


def _list_remote(folder: Folder, url: str) -> Iterator[Unit | Folder]:
    with remote.guarded(url):
        fs, _ = remote.filesystem(url)
        fs.invalidate_cache(folder.path)
        listing = fs.ls(folder.path, detail=True)
        fs.invalidate_cache(folder.path)  # Or a worker would hold every listing that it made.
    prefix = folder.path.rstrip("/") + "/"
    entries = [(details["name"].removeprefix(prefix).rstrip("/"), details) for details in listing]
    siblings = {name for name, _ in entries}
    for name, details in sorted(entries, key=lambda entry: entry[0]):
        path = details["name"]
        # An object store may list the folder itself, and an index page links to anything.
        if not name or not path.startswith(prefix) or "/" in name or name in (".", ".."):
            continue
        source, key = _names(folder, name, siblings)
        if details["type"] != "directory":
            size, stamp = details.get("size") or 0, remote.stamp(details)
            yield Unit(source, key, folder.origin, path, url, size, stamp)
        elif source not in folder.excluded:
            yield folder._replace(source=source, key=key, path=path)


def _names(folder: Folder, name: str, siblings: Container[str]) -> tuple[str, str]:
    name = spell_among(name, siblings)
    source = folder.source + name if folder.source.endswith("/") else f"{folder.source}/{name}"
    return source, f"{folder.key}/{name}" if folder.key else name

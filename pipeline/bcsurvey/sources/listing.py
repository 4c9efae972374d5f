"""Lists folders one level at a time, so that workers can share the job."""

import os
import stat
from collections.abc import Container, Iterable, Iterator

from msgspec.structs import replace

from bcsurvey.sources import remote
from bcsurvey.sources.names import spell_among
from bcsurvey.sources.promises import is_promising, is_text_name
from bcsurvey.sources.units import Folder, Unit, local_stamp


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


def names_text(link: str) -> bool:
    """Whether it is only through this link that its target can be told to be IR as text."""
    target = os.path.realpath(link) if is_text_name(link) else None
    return target is not None and not is_text_name(target) and os.path.isfile(target)


def _list_local(folder: Folder) -> Iterator[Unit | Folder]:
    with os.scandir(folder.path) as listing:
        entries = {entry.name: entry for entry in sorted(listing, key=lambda entry: entry.name)}
    followed = _links_to_follow(folder, entries.values())
    covered = folder.covered.union(filter(os.path.isdir, followed.values()))
    for name, entry in entries.items():
        source, key = _names(folder, name, entries)
        size, stamp, skip = 0, "", None
        try:
            status = entry.stat()
        except OSError:  # Reading it will say why, if its name promises a module.
            if entry.is_symlink() and not is_promising(name):
                skip = "broken link"
        else:
            if entry.is_symlink() and name not in followed and not names_text(entry.path):
                skip = "link to what is read anyway"
            elif stat.S_ISREG(status.st_mode):
                size, stamp = status.st_size, local_stamp(status)
            elif stat.S_ISDIR(status.st_mode):
                path = followed.get(name, entry.path)  # Real, since the folder's path is.
                if path not in folder.excluded and path not in folder.covered:
                    yield replace(folder, source=source, key=key, path=path, covered=covered)
                continue
            else:
                skip = "special file"
        yield Unit(source, key, folder.origin, entry.path, None, size, skip or stamp, skip)


def _links_to_follow(folder: Folder, entries: Iterable[os.DirEntry[str]]) -> dict[str, str]:
    """Their real targets by name. Sibling links overlap in Bazel's trees, for one."""
    names: dict[str, str] = {}
    for entry in entries:
        if entry.is_symlink():
            target = os.path.realpath(entry.path)
            if not is_within(target, folder.covered) and not is_within(folder.path, {target}):
                names.setdefault(target, entry.name)
    return {name: target for target, name in names.items() if not is_below(target, names)}


def _list_remote(folder: Folder, url: str) -> Iterator[Unit | Folder]:
    with remote.guarded(url):
        fs, _ = remote.filesystem(url)
        fs.invalidate_cache(folder.path)
        listing = remote.retried(lambda: fs.ls(folder.path, detail=True))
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
            details = remote.completed(fs, details)
            size, stamp = details.get("size") or 0, remote.stamp(details)
            version = remote.version(details)
            yield Unit(source, key, folder.origin, path, url, size, stamp, version=version)
        elif source not in folder.excluded:
            yield replace(folder, source=source, key=key, path=path)


def _names(folder: Folder, name: str, siblings: Container[str]) -> tuple[str, str]:
    name = spell_among(name, siblings)
    source = folder.source + name if folder.source.endswith("/") else f"{folder.source}/{name}"
    return source, f"{folder.key}/{name}" if folder.key else name

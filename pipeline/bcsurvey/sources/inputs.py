"""From what the user names (paths, URLs, globs and `@lists`) to files and folders."""

import contextlib
import functools
import itertools
import json
import os
import re
import stat
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import xxhash

from bcsurvey.errors import SurveyError
from bcsurvey.sources import remote
from bcsurvey.sources.listing import is_below, is_within, names_text
from bcsurvey.sources.names import UniqueNames, possible_files, spell, spell_among, unspell
from bcsurvey.sources.promises import is_promising
from bcsurvey.sources.units import Folder, Unit, local_stamp

Input = str | os.PathLike[str]

HOW_TO_EMIT = (
    "To emit bitcode, compile with `clang -c -emit-llvm`, `-flto` or `-fembed-bitcode=all`, "
    "or with `rustc --emit=llvm-bc`. Add `-g` for debug info, and `-O1` or more for TBAA. "
    "IR as text needs a name that ends in `.ll`."
)

_WILDCARD = re.compile(r"[*?[]")


class _Found(NamedTuple):
    name: str  # As given or matched, without credentials.
    origin: str
    path: str
    url: str | None
    is_folder: bool
    size: int
    stamp: str
    base: str  # The deepest folder that its key may count from.
    version: str = ""
    members: tuple[str, ...] = ()  # What follows the name in each `source` that was given.

    @property
    def address(self) -> str:
        """Where it lies, whatever the current folder."""
        return self.name.rstrip("/") if self.url else self.path


def input_name(given: Input) -> str:
    """An input as it may be shown and stored: valid text, without credentials."""
    return spell(remote.redact(os.fspath(given)))


def expand(inputs: Input | Iterable[Input], exclude: Iterable[Input] = ()) -> list[Unit | Folder]:
    """The files and folders named, each once, without those in `exclude`, such as the run.

    Keys count from the deepest folder that holds all inputs. One that is missing is an error.
    """
    names = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    excluded = frozenset(_real(os.fspath(name)) for name in exclude)
    files: dict[str, _Found] = {}
    found = [match for name in names for match in _resolve(os.fspath(name), files)]
    kept = _without_overlap(found, excluded)
    covered = frozenset(real for real, match in kept.items() if match.is_folder and not match.url)
    base = _common_folder([match.base for match in kept.values()])
    siblings = {match.name for match in kept.values()}
    is_lone = len({match.name for match in found}) == 1 and found[0].name == found[0].origin
    unique = UniqueNames()  # URLs may differ in their queries alone.
    entries: list[Unit | Folder] = []
    for real, match in kept.items():
        source = unique.claim(spell_among(match.name, siblings))
        key = "" if is_lone else spell(match.address.removeprefix(base).lstrip("/"))
        origin, url = spell(match.origin.rstrip("/") or "/"), match.url
        if match.is_folder:
            path = match.path if url else real
            entries.append(Folder(source, key, origin, path, url, covered, excluded))
        else:
            entries.append(_unit(match, source, key, origin))
    return entries


def _unit(file: _Found, source: str, key: str, origin: str) -> Unit:
    selection, stamp = tuple(source + member for member in file.members), file.stamp
    if selection:
        stamp += ":" + xxhash.xxh3_64_hexdigest(json.dumps(sorted(selection)).encode())
    return Unit(
        source,
        key,
        origin,
        file.path,
        file.url,
        file.size,
        stamp,
        None,
        None,
        file.version,
        selection,
    )


def file_of(source: str, folder: Input) -> Unit:
    """The file that a stored `source` lies in. A relative one is sought from `folder`."""
    causes = []
    for prefix in possible_files(source):  # A longer name that would be ambiguous is escaped.
        path = unspell(prefix)
        path = path if remote.is_url(path) else str(Path(folder).absolute() / path)
        try:
            return _unit(_file(path), prefix, "", prefix)
        except SurveyError as error:
            causes.append(str(error))
    raise SurveyError(causes[0])


def _file(name: str) -> _Found:
    match, *_ = _matches(name)
    if match.is_folder or match.name != match.origin:
        raise SurveyError(f"{input_name(name)}: it is not a file")
    return match


def _resolve(name: str, files: dict[str, _Found]) -> list[_Found]:
    if name.startswith("@") and not os.path.lexists(name):
        listed = [match for line in _listed(name[1:]) for match in _named(line, files)]
        return [match._replace(origin=remote.redact(name)) for match in listed]
    return _named(name, files)


def _named(name: str, files: dict[str, _Found]) -> list[_Found]:
    """What has that name, or else the file in which it is a `source`. `files` remembers those."""
    prefixes = possible_files(name)
    if not (file := next(filter(files.__contains__, prefixes), None)) or os.path.lexists(name):
        try:
            return _matches(name)
        except SurveyError:
            for file in prefixes:
                with contextlib.suppress(SurveyError):
                    files[file] = _file(unspell(file))
                    break
            else:
                raise
    return [files[file]._replace(members=(name.removeprefix(file),) if name != file else ())]


def _listed(path: str) -> list[str]:
    """The names in a file list: one a line, or NUL-separated as `find -print0` writes them."""
    try:
        content = Path(path).read_bytes()
        text = content.decode(json.detect_encoding(content), "surrogateescape")
    except (OSError, UnicodeError) as error:
        raise SurveyError(f"@{input_name(path)}: {_reason(error)}") from None
    lines = text.split("\0") if "\0" in text else map(str.strip, re.split("[\r\n]", text))
    names = [name for name in lines if name]
    if not names:
        raise SurveyError(f"@{input_name(path)}: the list is empty")
    return names


def _matches(name: str) -> list[_Found]:
    name = name.removeprefix("file://")
    try:
        matches = list(_remote_matches(name) if remote.is_url(name) else _local_matches(name))
    except (OSError, ValueError) as error:
        raise SurveyError(f"{input_name(name)}: {_reason(error)}") from None
    if not matches:
        raise SurveyError(f"{input_name(name)}: no file matches")
    return matches


def _local_matches(name: str) -> Iterator[_Found]:
    if os.path.lexists(name) or not _WILDCARD.search(name):
        yield _local(name)
        return
    folder = _fixed_folder(name)
    base = os.path.abspath(folder)
    # Unlike the `glob` module, pathlib follows no links under `**`, so loops cannot trap it.
    paths = Path(folder).glob(name.removeprefix(folder).lstrip("/"))
    for path in sorted(paths, key=lambda path: path.parts):
        if os.path.isfile(path) or os.path.isdir(path):
            yield _local(str(path))._replace(origin=name, base=base)
        elif is_promising(path.name) and not os.path.exists(path):  # A broken link fails to read.
            yield _Found(str(path), name, os.path.abspath(path), None, False, 0, "", base)


def _local(name: str) -> _Found:
    status = os.stat(name)
    # `abspath` would misread a `..` that follows a link.
    path = os.path.realpath(name) if ".." in name else os.path.abspath(name)
    if stat.S_ISDIR(status.st_mode):
        return _Found(name, name, path, None, True, 0, "", path)
    if not stat.S_ISREG(status.st_mode):
        raise OSError("neither a file nor a folder; save what a pipe gives to a file first")
    size, stamp = status.st_size, local_stamp(status)
    return _Found(name, name, path, None, False, size, stamp, os.path.dirname(path))


def _remote_matches(url: str) -> Iterator[_Found]:
    origin = remote.redact(url)
    with remote.guarded(url):
        fs, path = remote.filesystem(url)
        fs.invalidate_cache()
        is_glob = bool(_WILDCARD.search(origin)) and not fs.exists(path)
        if is_glob:
            listed = remote.retried(lambda: fs.glob(path, detail=True))
            matches = {name: remote.completed(fs, details) for name, details in listed.items()}
        else:
            details = remote.details_of(fs, path)
            matches = {details["name"]: details}
    for match, details in sorted(matches.items()):
        is_folder = details["type"] == "directory" or match.endswith("/")
        if is_glob:
            base = _fixed_folder(origin)
            name = base + match.removeprefix(_fixed_folder(path))
        else:
            name, base = origin, origin.rstrip("/") if is_folder else os.path.dirname(origin)
        size, stamp = details.get("size") or 0, remote.stamp(details)
        yield _Found(
            name, origin, match, url, is_folder, size, stamp, base, remote.version(details)
        )


def _fixed_folder(pattern: str) -> str:
    return os.path.dirname(_WILDCARD.split(pattern)[0])


def _real(name: str) -> str:
    """One spelling for each place."""
    return remote.redact(name).rstrip("/") if remote.is_url(name) else os.path.realpath(name)


def _place(match: _Found, real_folder: Callable[[str], str]) -> str:
    if match.url:  # The query of an HTTP URL may be all that tells two files apart.
        return match.path if remote.is_http(match.url) else _real(match.name)
    if os.path.islink(match.path) and not names_text(match.path):  # Else its target is not read.
        return os.path.realpath(match.path)
    folder, name = os.path.split(match.path)
    return os.path.join(real_folder(folder), name)


def _without_overlap(found: list[_Found], excluded: frozenset[str]) -> dict[str, _Found]:
    """The first name for each place, less what lies in a folder that is named too."""
    real_folder = functools.cache(os.path.realpath)  # A list may name a million files in a few.
    by_place: dict[str, _Found] = {}
    members: defaultdict[str, list[tuple[str, ...]]] = defaultdict(list)
    for match in found:
        by_place.setdefault(place := _place(match, real_folder), match)
        members[place].append(match.members)
    for place, named in members.items():
        if len(named) > 1:  # To name the file itself is to name all of its members.
            joined = dict.fromkeys(itertools.chain(*named)) if all(named) else {}
            by_place[place] = by_place[place]._replace(members=tuple(joined))
    folders = {place for place, match in by_place.items() if match.is_folder}
    return {
        place: match
        for place, match in by_place.items()
        if place not in excluded
        and not is_below(place, folders)
        # A wildcard must not lead into the run, but an input may be named there.
        and not (is_below(place, excluded) and not is_within(_real(match.base), excluded))
    }


def _common_folder(folders: list[str]) -> str:
    levels = zip(*(folder.split("/") for folder in folders), strict=False)
    shared = itertools.takewhile(lambda names: len(set(names)) == 1, levels)
    return "/".join(names[0] for names in shared)


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)

"""The short ways to read inputs in one process."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from bcsurvey.errors import SurveyError
from bcsurvey.sources import remote
from bcsurvey.sources.faults import Code
from bcsurvey.sources.inputs import Input, expand
from bcsurvey.sources.items import Failure, Item, ModuleBytes
from bcsurvey.sources.limits import Limits
from bcsurvey.sources.listing import walk
from bcsurvey.sources.names import possible_files, unspell
from bcsurvey.sources.reading import read
from bcsurvey.sources.units import Unit


def read_inputs(
    inputs: Input | Iterable[Input], limits: Limits, exclude: Iterable[Input] = ()
) -> Iterator[Item]:
    """All items of the inputs, in a fixed order. A missing input is an error at the call."""
    units = walk(expand(inputs, exclude))
    return (item for unit in units for item in read(unit, limits))


def fetch(source: str, limits: Limits, folder: Input = ".") -> ModuleBytes:
    """The module with this stored `source`. A relative one is sought from `folder`."""
    (item,) = fetch_all([source], limits, folder)
    if isinstance(item, Failure):
        raise SurveyError(f"{source}: {item.message}")
    return item


def fetch_all(
    sources: Iterable[str], limits: Limits, folder: Input = "."
) -> Iterator[ModuleBytes | Failure]:
    """One item for each distinct source, grouped by file so that each is read once."""
    by_file: dict[Unit, list[str]] = {}
    for source in dict.fromkeys(sources):
        try:
            by_file.setdefault(_file_of(source, folder), []).append(source)
        except SurveyError as error:
            yield Failure(source, source, Code.UNREADABLE.value, str(error))
    for unit, wanted in by_file.items():
        yield from _wanted_modules(unit, wanted, limits)


def _file_of(source: str, folder: Input) -> Unit:
    """The shortest prefix that is a file: a longer name that would be ambiguous is escaped."""
    causes = []
    for prefix in possible_files(source):
        path = unspell(prefix)
        try:
            entries = expand(path if remote.is_url(path) else Path(folder).absolute() / path)
        except SurveyError as error:
            causes.append(str(error))
            continue
        if isinstance(unit := entries[0], Unit) and not unit.key:
            return replace(unit, source=prefix)
    raise SurveyError(causes[0] if causes else "it is not a file")


def _wanted_modules(
    unit: Unit, sources: list[str], limits: Limits
) -> Iterator[ModuleBytes | Failure]:
    containers = {prefix for source in sources for prefix in possible_files(source)}
    missing = dict.fromkeys(sources)
    failures = {}
    for item in read(unit, limits, containers):
        if isinstance(item, Failure):
            failures[item.source] = item
        elif isinstance(item, ModuleBytes) and item.source in missing:
            del missing[item.source]
            yield item
            if not missing:
                return
    for source in missing:
        absent = Failure(
            source, source, Code.UNREADABLE.value, "there is no such module, or it holds no bitcode"
        )
        causes = (failures[file] for file in possible_files(source) if file in failures)
        yield next(causes, absent)._replace(source=source)

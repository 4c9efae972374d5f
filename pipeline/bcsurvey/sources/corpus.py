"""The short ways to read inputs in one process."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from bcsurvey.errors import SurveyError
from bcsurvey.sources.faults import Code
from bcsurvey.sources.inputs import Input, expand, file_of
from bcsurvey.sources.items import Failure, Item, ModuleBytes, Skipped
from bcsurvey.sources.limits import Limits
from bcsurvey.sources.listing import walk
from bcsurvey.sources.names import possible_files
from bcsurvey.sources.places import NO_SUCH_MODULE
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
    files: dict[str, Unit] = {}
    wanted: defaultdict[str, list[str]] = defaultdict(list)
    for source in dict.fromkeys(sources):
        try:
            known = next(filter(None, map(files.get, possible_files(source))), None)
            file = known or file_of(source, folder)
        except SurveyError as error:
            yield Failure(source, source, Code.UNREADABLE.value, str(error))
        else:
            files[file.source] = file
            wanted[file.source].append(source)
    for name, selection in wanted.items():
        yield from _exactly(replace(files[name], selection=tuple(selection)), limits)


def _exactly(unit: Unit, limits: Limits) -> Iterator[ModuleBytes | Failure]:
    """The selected modules, without those that they hold in turn."""
    missing = dict.fromkeys(unit.selection)
    for item in read(unit, limits):
        if not isinstance(item, Skipped) and item.source in missing:
            del missing[item.source]
            yield item
            if not missing:
                return
    yield from (
        Failure(source, source, Code.UNREADABLE.value, NO_SUCH_MODULE) for source in missing
    )

"""Where the reading of a unit stands, and which of its members it is to enter."""

from collections.abc import Iterable, Iterator

import msgspec

from bcsurvey.sources.faults import Code, InputError
from bcsurvey.sources.items import Failure, Item, Licence, ModuleBytes
from bcsurvey.sources.limits import Allowance
from bcsurvey.sources.names import SEPARATOR, possible_files
from bcsurvey.sources.region import Member
from bcsurvey.sources.units import Unit

NO_SUCH_MODULE = "there is no such module, or it holds no bitcode"


class Selection:
    """Some sources in one file, each with all that it holds."""

    def __init__(self, sources: Iterable[str]) -> None:
        self._sources = dict.fromkeys(sources)
        self._containers = {file for source in self._sources for file in possible_files(source)}

    def leads_into(self, source: str) -> bool:
        return source in self._containers or bool(self._holders(source))

    def filtered(self, items: Iterable[Item], file: "Place") -> Iterator[Item]:
        """The items selected, and then a failure for each source that gave none."""
        missing, failures = dict(self._sources), {}
        for item in items:
            if holders := self._holders(item.source):
                for source in holders:
                    missing.pop(source, None)
                yield item
            elif isinstance(item, Failure):
                failures[item.source] = item.code, item.message
        for source in missing:
            causes = (failures[outer] for outer in possible_files(source) if outer in failures)
            key = file.key_of(source.removeprefix(file.source + SEPARATOR))
            yield Failure(source, key, *next(causes, (Code.UNREADABLE.value, NO_SUCH_MODULE)))

    def _holders(self, source: str) -> list[str]:
        return [outer for outer in possible_files(source) if outer in self._sources]


class Deal:
    """Deals members out by size. Each share meets the same members, and so deals alike."""

    def __init__(self, share: int, shares: int) -> None:
        self._share = share
        self._loads = [0] * shares

    def is_ours(self, member: Member) -> bool:
        least = self._loads.index(min(self._loads))
        self._loads[least] += member.weight
        return least == self._share


class Place(msgspec.Struct, gc=False):
    """Where a region lies, and what its containers said of it."""

    unit: Unit
    allowance: Allowance
    source: str
    key: str
    name: str  # Of the file or member, before repeats were told apart.
    selection: Selection | None = None
    deal: Deal | None = None  # While the other shares of the unit come here too.
    depth: int = 0
    is_module: bool = False
    is_text: bool = False
    language: str | None = None
    package: str | None = None
    licence: Licence | None = None

    def check_depth(self) -> None:
        self.allowance.limits.check("nesting", self.depth + 1, "the depth of containers")

    @property
    def is_echo(self) -> bool:
        """Whether the first share says all that is to be said of this place itself."""
        return bool(self.deal and self.unit.part and self.unit.part.share)

    def failures(self, error: InputError) -> list[Failure]:
        if not self.is_echo:
            return [Failure(self.source, self.key, error.code.value, str(error))]
        if self.unit.part and error.code in (Code.UNREADABLE, Code.OVER_LIMIT):
            name = f"share-{self.unit.part.share}"  # The first share may have been spared.
            source = self.source + SEPARATOR + name
            return [Failure(source, self.key_of(name), error.code.value, str(error))]
        return []

    def module(self, data: bytes, offset: int | None = None) -> ModuleBytes:
        return ModuleBytes(
            self.source,
            self.key,
            data,
            self.language,
            self.package,
            offset=offset,
            licence=self.licence,
        )

    def numbered(self, number: str) -> "Place":
        source, key = self.source + SEPARATOR + number, self.key + SEPARATOR + number
        return msgspec.structs.replace(self, source=source, key=key)

    def key_of(self, member: str) -> str:
        is_only_input = self.source == self.unit.source and not self.unit.key
        return member if is_only_input else self.key + SEPARATOR + member

    def inside(self, member: Member, name: str) -> "Place":
        return Place(
            self.unit,
            self.allowance,
            self.source + SEPARATOR + name,
            self.key_of(name),
            member.name,
            self.selection,
            self.deal,
            self.depth + 1,
            member.is_module,
            member.is_text,
            member.language or self.language,
            member.package or self.package,
            member.licence or self.licence,
        )

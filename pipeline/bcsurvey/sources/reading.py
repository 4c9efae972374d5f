"""Reads a unit of work: recognises each container by its content, and descends to the modules."""

import re
from collections.abc import Container, Iterable, Iterator
from contextlib import nullcontext, suppress

import msgspec
from msgspec.structs import replace

from bcsurvey.sources.faults import Code, FileLimitError, InputError, unreadable
from bcsurvey.sources.files import open_unit
from bcsurvey.sources.formats import ar, bitstream, compression, text
from bcsurvey.sources.formats.recognition import HEAD_BYTES, archive_format, object_format
from bcsurvey.sources.items import Failure, Item, ModuleBytes, Skipped
from bcsurvey.sources.limits import Allowance, Limits
from bcsurvey.sources.names import SEPARATOR, UniqueNames, spell_member
from bcsurvey.sources.region import Member, Region
from bcsurvey.sources.units import WHOLE, Part, Unit

_COMPRESSED = r"(\.(gz|bz2|xz|zst))*$"
_TEXT_NAME = re.compile(r"\.ll" + _COMPRESSED, re.IGNORECASE)
# A build leaves an empty `.thinlto.bc` for each object that needs no index.
_PROMISING_NAME = re.compile(r"((?<!\.thinlto)\.bc|\.rlib|\.parquet)" + _COMPRESSED, re.IGNORECASE)
_APPLE_DOUBLE_MAGIC = b"\0\5\x16\7"  # macOS archives a file `._NAME` beside each `NAME`.
_LFS_POINTER = b"version https://git-lfs"


class _Place(msgspec.Struct, gc=False):
    """Where a region lies, and what its containers said of it."""

    unit: Unit
    allowance: Allowance
    source: str
    key: str
    name: str  # Of the file or member, before repeats were told apart.
    wanted: Container[str] | None
    depth: int = 0
    is_module: bool = False
    language: str | None = None
    package: str | None = None

    def check_depth(self) -> None:
        self.allowance.limits.check("nesting", self.depth + 1, "the depth of containers")

    def failure(self, error: InputError) -> Failure:
        return Failure(self.source, self.key, error.code.value, str(error))

    def module(self, data: bytes, suffix: str = "") -> ModuleBytes:
        source, key = self.source + suffix, self.key + suffix
        return ModuleBytes(source, key, data, self.language, self.package)

    def inside(self, member: Member, name: str) -> "_Place":
        is_only_input = self.source == self.unit.source and not self.unit.key
        return _Place(
            self.unit,
            self.allowance,
            self.source + SEPARATOR + name,
            name if is_only_input else self.key + SEPARATOR + name,
            member.name,
            self.wanted,
            self.depth + 1,
            member.is_module,
            member.language or self.language,
            member.package or self.package,
        )


def read(unit: Unit, limits: Limits, wanted: Container[str] | None = None) -> Iterator[Item]:
    """What a unit holds. Bad input is a `Failure`, never an exception.

    With `wanted`, only members whose `source` is in it are entered.
    """
    if unit.skip:
        yield Skipped(unit.source, unit.skip)
        return
    key = unit.key or unit.source.rpartition("/")[2]
    allowance = Allowance(limits)
    place = _Place(unit, allowance, unit.source, key, unit.source, wanted)
    try:
        with open_unit(unit, allowance) as file:
            yield from _items(file, place)
    except InputError as error:
        yield place.failure(error)
    except FileLimitError as error:
        yield place.failure(InputError(Code.OVER_LIMIT, str(error)))
    except OSError as error:
        yield place.failure(unreadable(error))


def is_thin_archive(unit: Unit, limits: Limits) -> bool:
    """Whether its members lie in other files, which can change while its stamp stays."""
    if not unit.url:
        with suppress(InputError, OSError), open_unit(unit, Allowance(limits)) as file:
            return file.peek(0, len(ar.THIN_MAGIC)) == ar.THIN_MAGIC
    return False


def _items(region: Region, place: _Place) -> Iterable[Item]:
    head = region.peek(0, HEAD_BYTES)
    if head.startswith(bitstream.MAGIC) and (data := bitstream.lone_module(region)):
        return [place.module(data)]
    if head.startswith((bitstream.MAGIC, bitstream.WRAPPER_MAGIC)):
        return _modules(bitstream.modules(region), place)
    return _contents(region, head, place)


def _contents(region: Region, head: bytes, place: _Place) -> Iterator[Item]:
    if archive := archive_format(head):
        part = place.unit.part if place.unit.part and place.depth == 0 else WHOLE
        place.check_depth()
        with nullcontext(region) if archive.can_stream else region.seekable() as file:
            yield from _members(archive.members(file, part), place, part)
    elif method := compression.method_of(head):
        place.check_depth()
        inner = replace(place, depth=place.depth + 1)
        yield from _items(compression.decompressed(region, method), inner)
    elif sections := object_format(head):
        with region.seekable() as file:
            found = (data for section in sections(file) for data in bitstream.modules(section))
            yield from _modules(found, place)
    elif head.startswith(ar.THIN_MAGIC):
        yield from _thin_archive(region, place)
    elif _TEXT_NAME.search(place.name) and not head.startswith(_APPLE_DOUBLE_MAGIC):
        with region.seekable() as file:
            bitcode, dropped = text.assembled(file)
        yield replace(place.module(bitcode), from_text=True, dropped_debug_info=dropped)
    else:
        yield _unrecognised(head, place)


def _members(members: Iterable[Member], place: _Place, part: Part = WHOLE) -> Iterator[Item]:
    names, renamed = UniqueNames(), dict(part.renamed)
    is_empty = True
    for member in members:
        if part.stop is not None and member.position >= part.stop:
            break
        is_empty = False
        name = renamed.get(member.position) or names.claim(spell_member(member.name))
        inner = place.inside(member, name)
        place.allowance.spend_expanded(len(inner.source))  # Members can share one long name.
        if place.wanted is not None and inner.source not in place.wanted:
            continue
        try:
            if isinstance(member.content, Region):
                yield from _items(member.content, inner)
            elif isinstance(member.content, str):
                yield Skipped(inner.source, member.content)
            else:
                yield inner.failure(member.content)
        except InputError as error:
            yield inner.failure(error)
    if is_empty and part.start == 0:
        yield Skipped(place.source, "unrelated file")


def _thin_archive(region: Region, place: _Place) -> Iterator[Item]:
    if place.depth:  # Its members, if they are there at all, are read under their own names.
        yield Skipped(place.source, "thin archive in a container")
    elif place.unit.url:
        cause = "a thin archive is read only from a local disk; scan its members instead"
        raise InputError(Code.UNSUPPORTED, cause)
    else:
        yield from _members(ar.thin_members(region, place.unit.path), place)


def _modules(found: Iterator[bytes], place: _Place) -> Iterator[Item]:
    """Numbers the modules from 1, unless one is all that the file holds."""
    if (data := next(found, None)) is None:
        yield Skipped(place.source, "object without bitcode")
        return
    number = 1
    while data is not None:
        place.allowance.spend_module(len(data))
        suffix = f"{SEPARATOR}{number}"
        try:
            following = next(found, None)
        except (InputError, FileLimitError):
            yield place.module(data, suffix)
            raise
        yield place.module(data, "" if number == 1 and following is None else suffix)
        data, number = following, number + 1


def _unrecognised(head: bytes, place: _Place) -> Skipped:
    is_promised = place.is_module or _PROMISING_NAME.search(place.name)
    if not is_promised or head.startswith(_APPLE_DOUBLE_MAGIC):
        return Skipped(place.source, "unrelated file")
    if head.startswith(_LFS_POINTER):
        raise InputError(Code.NOT_BITCODE, "it is a Git LFS pointer; run `git lfs pull`")
    if head.startswith(b"; ModuleID"):
        raise InputError(Code.NOT_BITCODE, "it is IR as text, which needs a name that ends in .ll")
    cause = (
        f"it starts with {head[:8]!r}, as no bitcode or container does" if head else "it is empty"
    )
    raise InputError(Code.NOT_BITCODE, cause)

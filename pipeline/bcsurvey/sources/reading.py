"""Reads a unit of work: recognises each container by its content, and descends to the modules."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress

from msgspec.structs import replace

from bcsurvey.sources import promises
from bcsurvey.sources.faults import Code, FileLimitError, InputError, unreadable
from bcsurvey.sources.files import open_unit, small_file
from bcsurvey.sources.formats import ar, bitstream, compression, embedded, offload, sections, text
from bcsurvey.sources.formats.recognition import HEAD_BYTES, archive_format, object_format
from bcsurvey.sources.items import Item, ModuleBytes, Skipped
from bcsurvey.sources.limits import Allowance, Limits
from bcsurvey.sources.names import UniqueNames, spell_member
from bcsurvey.sources.places import Deal, Place, Selection
from bcsurvey.sources.region import Member, Region
from bcsurvey.sources.units import WHOLE, Part, Unit

_BITCODE_ELSEWHERE = "object whose .llvm_bc section (wllvm, gllvm) names bitcode kept elsewhere"
_LARGEST_DEALT_ARCHIVE = 8 << 20  # Every share enters a larger one, and its members are dealt.


def read(unit: Unit, limits: Limits) -> Iterator[Item]:
    """What a unit holds. Bad input is a `Failure`, never an exception."""
    if unit.skip:
        yield Skipped(unit.source, unit.skip)
        return
    key = unit.key or unit.source.rpartition("/")[2]
    data = small_file(unit)
    # Most files are one small module, and take less time to read than a `Place` does to set up.
    if data and not unit.selection and bitstream.is_plain_module(data, limits):
        yield ModuleBytes(unit.source, key, data, offset=len(bitstream.MAGIC))
        return
    place = Place(unit, Allowance(limits), unit.source, key, unit.source)
    if unit.part and unit.part.shares > 1:
        place.deal = Deal(unit.part.share, unit.part.shares)
    if unit.selection:
        place.selection = Selection(unit.selection)
        yield from place.selection.filtered(_file(place, data), place)
    else:
        yield from _file(place, data)


def is_thin_archive(unit: Unit, limits: Limits) -> bool:
    """Whether its members lie in other files, which can change while its stamp stays."""
    if not unit.url:
        with suppress(InputError, OSError), open_unit(unit, Allowance(limits)) as file:
            return file.peek(0, len(ar.THIN_MAGIC)) == ar.THIN_MAGIC
    return False


def _file(place: Place, data: bytes | None) -> Iterator[Item]:
    try:
        with open_unit(place.unit, place.allowance, data) as file:
            file.is_in_file = not file.is_stream
            yield from _items(file, place)
    except InputError as error:
        yield from place.failures(error)
    except FileLimitError as error:
        yield from place.failures(InputError(Code.OVER_LIMIT, str(error)))
    except OSError as error:
        yield from place.failures(unreadable(error))


def _items(region: Region, place: Place) -> Iterable[Item]:
    head = region.peek(0, HEAD_BYTES)
    if place.deal and not (archive_format(head) or compression.method_of(head)):
        if place.is_echo:
            return []
        place = replace(place, deal=None)
    if head.startswith(bitstream.MAGIC) and (module := bitstream.plain_module(region)):
        region.allowance.spend_module(len(module.data))
        return [place.module(*module)]
    if head.startswith((bitstream.MAGIC, bitstream.WRAPPER_MAGIC)):
        return _modules(bitstream.modules(region), place, UniqueNames())
    return _contents(region, head, place)


def _contents(region: Region, head: bytes, place: Place) -> Iterator[Item]:
    if archive := archive_format(head):
        part = place.unit.part if place.unit.part and place.depth == 0 else WHOLE
        if place.selection:
            part = part._replace(with_licences=True)
        with nullcontext(region) if archive.can_stream else region.seekable() as file:
            yield from _archive(archive.members(file, part), place, part, archive.nothing)
    elif method := compression.method_of(head):
        place.check_depth()
        inner = replace(place, depth=place.depth + 1)
        yield from _items(compression.decompressed(region, method), inner)
    elif find_sections := object_format(head):
        with region.seekable() as file:
            yield from _object(find_sections(file), place)
    elif head.startswith(ar.THIN_MAGIC):
        yield from _thin_archive(region, place)
    elif place.is_text or promises.is_text(place.name, head):
        yield from _text(region, place)
    else:
        yield Skipped(place.source, promises.reason_to_skip(place.name, head, place.is_module))


def _archive(
    members: Iterable[Member], place: Place, part: Part = WHOLE, nothing: str = promises.UNRELATED
) -> Iterator[Item]:
    names = UniqueNames()
    yield from _members(members, place, names, part)
    if not names and part.start == 0 and not place.is_echo:
        yield Skipped(place.source, nothing)


def _members(
    members: Iterable[Member], place: Place, names: UniqueNames, part: Part = WHOLE
) -> Iterator[Item]:
    place.check_depth()
    renamed = dict(part.renamed)
    for member in members:
        if part.stop is not None and member.position >= part.stop:
            break
        name = renamed.get(member.position) or names.claim(spell_member(member.name))
        inner = place.inside(member, name)
        place.allowance.spend_expanded(len(inner.source))  # Members can share one long name.
        if place.selection and not place.selection.leads_into(inner.source):
            continue
        try:
            if place.deal and not _is_large_archive(member):
                if not place.deal.is_ours(member):
                    continue
                inner.deal = None
            if isinstance(member.content, Region):
                yield from _items(member.content, inner)
            elif isinstance(member.content, str):
                yield Skipped(inner.source, member.content)
            else:
                yield from inner.failures(member.content)
        except InputError as error:
            yield from inner.failures(error)


def _is_large_archive(member: Member) -> bool:
    if member.size <= _LARGEST_DEALT_ARCHIVE or not isinstance(member.content, Region):
        return False
    return archive_format(member.content.peek(0, HEAD_BYTES)) is not None


def _thin_archive(region: Region, place: Place) -> Iterator[Item]:
    if place.depth:  # Its members, if they are there at all, are read under their own names.
        yield Skipped(place.source, "thin archive in a container")
    elif place.unit.url:
        cause = "a thin archive is read only from a local disk; scan its members instead"
        raise InputError(Code.UNSUPPORTED, cause)
    else:
        yield from _archive(ar.thin_members(region, place.unit.path), place)


def _object(found: Iterable[sections.Section], place: Place) -> Iterator[Item]:
    offloaded, reason = [], promises.WITHOUT_BITCODE

    def own_modules() -> Iterator[bitstream.CutModule]:
        nonlocal reason
        for section in found:
            if section.name in sections.BITCODE:
                plain = bitstream.plain_module(section.content)
                yield from [plain] if plain else bitstream.modules(section.content)
            elif section.name == sections.BITCODE_PATHS:
                reason = _BITCODE_ELSEWHERE
            else:
                offloaded.append(section)

    names = UniqueNames()
    yield from _modules(own_modules(), place, names)
    if offloaded:
        yield from _members(offload.in_sections(offloaded), place, names)
    if not names:
        yield Skipped(place.source, reason)


def _modules(
    found: Iterator[bitstream.CutModule], place: Place, names: UniqueNames
) -> Iterator[Item]:
    """Numbers the modules from 1, unless one is all that the file holds."""
    module, number = next(found, None), 1
    while module is not None:
        place.allowance.spend_module(len(module.data))
        name = names.claim(str(number))
        try:
            following = next(found, None)
        except (InputError, FileLimitError):
            yield place.numbered(name).module(*module)
            raise
        host = place if number == 1 and following is None else place.numbered(name)
        yield host.module(*module)
        yield from _embedded(module.data, host, names if host is place else UniqueNames())
        module, number = following, number + 1


def _embedded(host: bytes, place: Place, names: UniqueNames) -> Iterator[Item]:
    if bitstream.embeds_objects(host):
        try:
            yield from _members(embedded.members(host, place.allowance), place, names)
        except InputError as error:  # The host has its `source` already.
            yield from place.numbered(names.claim("embedded")).failures(error)


def _text(region: Region, place: Place) -> Iterator[Item]:
    content = text.decoded(region)
    if text.is_bundle(content):
        yield from _archive(text.bundled(content, place.allowance), place)
    else:
        bitcode, dropped = text.assembled(content, place.allowance.limits)
        yield replace(place.module(bitcode), from_text=True, dropped_debug_info=dropped)
        yield from _embedded(bitcode, place, UniqueNames())

"""Splits a large archive into parts that workers can read independently."""

import contextlib
from collections.abc import Iterable

from msgspec.structs import replace

from bcsurvey.sources import remote
from bcsurvey.sources.faults import FileLimitError, InputError
from bcsurvey.sources.files import open_unit
from bcsurvey.sources.formats import compression
from bcsurvey.sources.formats.recognition import HEAD_BYTES, Archive, archive_format
from bcsurvey.sources.limits import Allowance, Limits
from bcsurvey.sources.names import UniqueNames, spell_member
from bcsurvey.sources.region import Member, Region
from bcsurvey.sources.units import WHOLE, Part, Unit

# Each share walks all of an archive, so only so many gain from it.
_MOST_SHARES = 16
_MOST_COMPRESSED_SHARES = {"zstd": 16, "gzip": 8, "xz": 2, "bzip2": 1}


def split(unit: Unit, size: int, limits: Limits, workers: int = 1) -> list[Unit]:
    """Parts of about `size` bytes that together give the unit's items, if its format allows.

    What cannot be cut, such as a row group or a compressed archive, is dealt out so that it keeps
    `workers` busy. Each share walks all of it, so ask only for workers that would be idle.
    """
    if unit.url:  # Each share would download all of it.
        workers = 1
    if (unit.size <= size and workers == 1) or unit.skip or unit.part or unit.selection:
        return [unit]
    if unit.url and remote.is_http(unit.url):
        return [unit]
    # Whatever goes wrong here does so again when the unit is read, and is reported then.
    with (
        contextlib.suppress(InputError, FileLimitError, OSError),
        open_unit(_as_part(unit, WHOLE, 0), Allowance(limits)) as file,  # So little is read ahead.
    ):
        head = file.peek(0, HEAD_BYTES)
        if archive := archive_format(head):
            parts = _cut(unit, archive, file, size)
            per_byte = min(workers, _MOST_SHARES) / sum(part.size for part in parts)
            return [share for part in parts for share in _shares(part, round(part.size * per_byte))]
        if workers > 1 and (method := compression.method_of(head)):
            inner = compression.decompressed(file, method).peek(0, HEAD_BYTES)
            if archive_format(inner):
                return _shares(unit, min(workers, _MOST_COMPRESSED_SHARES[method]))
    return [unit]


def _cut(unit: Unit, archive: Archive, file: Region, size: int) -> list[Unit]:
    # The headers of a tar or ar lie all through it: to find them is to download it.
    if not archive.layout or (unit.url and archive.can_stream):
        return [unit]
    size = max(size, unit.size // archive.most_parts) if archive.most_parts else size
    parts = _parts(unit, archive.layout(file), size)
    return parts if len(parts) > 1 else [unit]


def _as_part(unit: Unit, part: Part, size: int) -> Unit:
    file_size = unit.part.file_size if unit.part else unit.size
    return replace(unit, size=size, part=part._replace(file_size=file_size))


def _shares(unit: Unit, count: int) -> list[Unit]:
    if count < 2:
        return [unit]
    part = (unit.part or WHOLE)._replace(shares=count)
    return [_as_part(unit, part._replace(share=n), unit.size // count) for n in range(count)]


def _parts(unit: Unit, members: Iterable[Member], size: int) -> list[Unit]:
    parts = []
    names = UniqueNames()
    renamed: list[tuple[int, str]] = []
    start = filled = 0
    with contextlib.suppress(InputError):  # The last part is open-ended, and meets the damage.
        for member in members:
            if filled >= size:
                parts.append(_as_part(unit, Part(start, member.position, tuple(renamed)), filled))
                start, filled, renamed = member.position, 0, []
            name = spell_member(member.name)
            if (unique := names.claim(name)) != name:
                renamed.append((member.position, unique))
            filled += member.weight
    return [*parts, _as_part(unit, Part(start, None, tuple(renamed)), filled)]

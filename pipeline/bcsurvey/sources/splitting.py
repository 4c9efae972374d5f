"""Splits a large archive into parts that workers can read independently."""

import contextlib
from collections.abc import Iterable

from msgspec.structs import replace

from bcsurvey.sources.faults import FileLimitError, InputError
from bcsurvey.sources.files import open_unit
from bcsurvey.sources.formats.recognition import HEAD_BYTES, archive_format
from bcsurvey.sources.limits import Allowance, Limits
from bcsurvey.sources.names import UniqueNames, spell_member
from bcsurvey.sources.region import Member
from bcsurvey.sources.units import Part, Unit

_HEADER_BYTES = 60  # The least that a member takes, so that empty ones count too.


def split(unit: Unit, size: int, limits: Limits) -> list[Unit]:
    """Parts of about `size` bytes that together give the unit's items, if its format allows."""
    if unit.size <= size or unit.skip or unit.part:
        return [unit]
    # Whatever goes wrong here does so again when the unit is read, and is reported then.
    with (
        contextlib.suppress(InputError, FileLimitError, OSError),
        open_unit(unit, Allowance(limits)) as file,
    ):
        archive = None if file.is_stream else archive_format(file.peek(0, HEAD_BYTES))
        if archive and archive.layout:
            size = max(size, unit.size // archive.most_parts) if archive.most_parts else size
            parts = _parts(unit, archive.layout(file), size)
            return parts if len(parts) > 1 else [unit]
    return [unit]


def _parts(unit: Unit, members: Iterable[Member], size: int) -> list[Unit]:
    parts = []
    names = UniqueNames()
    renamed: list[tuple[int, str]] = []
    start = filled = 0
    with contextlib.suppress(InputError):  # The last part is open-ended, and meets the damage.
        for member in members:
            if filled >= size:
                part = Part(start, member.position, tuple(renamed), unit.size)
                parts.append(replace(unit, size=filled, part=part))
                start, filled, renamed = member.position, 0, []
            name = spell_member(member.name)
            if (unique := names.claim(name)) != name:
                renamed.append((member.position, unique))
            filled += member.size + _HEADER_BYTES
    return [*parts, replace(unit, size=filled, part=Part(start, None, tuple(renamed), unit.size))]

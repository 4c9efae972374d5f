"""Tells a format by the first bytes of a file. A new archive or object format is added here."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from bcsurvey.sources.formats import (
    aix,
    ar,
    coff,
    dxbc,
    elf,
    macho,
    metal,
    offload,
    tar,
    wasm,
    zip_,
)
from bcsurvey.sources.formats.parquet import shards
from bcsurvey.sources.formats.sections import Section
from bcsurvey.sources.promises import UNRELATED
from bcsurvey.sources.region import Member, Region
from bcsurvey.sources.units import WHOLE, Part

HEAD_BYTES = tar.BLOCK


class Archive(NamedTuple):
    """A format whose members have names, and may be containers themselves."""

    members: Callable[[Region, Part], Iterator[Member]]  # From the part's start on.
    can_stream: bool = False
    layout: Callable[[Region], Iterator[Member]] | None = None  # Where it can be split.
    most_parts: int | None = None
    nothing: str = UNRELATED  # Why one without members is skipped.


_TAR = Archive(tar.members, True, lambda file: tar.members(file, WHOLE))
_AR = Archive(ar.members, True, lambda file: ar.members(file, WHOLE))
# Each part of a zip archive has to parse its whole directory.
_ZIP = Archive(zip_.members, False, lambda file: zip_.members(file, WHOLE), most_parts=32)
_PARQUET = Archive(shards.members, False, shards.row_groups, nothing=shards.NO_MODULES)
_UNIVERSAL = Archive(lambda file, _: macho.slices(file))
_BY_MAGIC = {
    shards.MAGIC: _PARQUET,
    metal.MAGIC: Archive(lambda file, _: metal.members(file)),
    aix.MAGIC: Archive(lambda file, _: aix.members(file)),
} | dict.fromkeys(offload.MAGICS, Archive(lambda file, _: offload.members(file)))
_MAGICS = tuple(_BY_MAGIC)


def archive_format(head: bytes) -> Archive | None:
    if head.startswith(ar.MAGIC):
        return _AR
    if head.startswith(zip_.MAGICS):
        return _ZIP
    if tar.is_tar(head):  # It starts with a name, which may look like a magic number.
        return _TAR
    if head.startswith(_MAGICS):
        return next(archive for magic, archive in _BY_MAGIC.items() if head.startswith(magic))
    return _UNIVERSAL if macho.is_universal(head) else None


def object_format(head: bytes) -> Callable[[Region], Iterator[Section]] | None:
    """The function that finds the sections that hold bitcode or lead to it."""
    if head.startswith(elf.MAGIC):
        return elf.sections
    if head.startswith(macho.MAGICS):
        return macho.sections
    if head.startswith(wasm.MAGIC):
        return wasm.sections
    if head.startswith(dxbc.MAGIC):
        return dxbc.sections
    return coff.sections if coff.is_coff(head) else None

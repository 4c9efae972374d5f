"""Reads a unit of work."""

from collections.abc import Iterator
from pathlib import Path

from bcsurvey.sources.items import Failure, Item, ModuleBytes, Skipped
from bcsurvey.sources.limits import Limits
from bcsurvey.sources.units import Unit


def read(unit: Unit, limits: Limits) -> Iterator[Item]:
    """What a unit holds. Bad input is a `Failure`, never an exception."""
    key = unit.key or Path(unit.source).name
    try:
        data = b"" if unit.skip else Path(unit.path).read_bytes()
    except OSError as error:
        yield Failure(unit.source, key, "unreadable", str(error.strerror))
        return
    if data.startswith(b"BC\xc0\xde"):
        yield ModuleBytes(unit.source, key, data)
    else:
        yield Skipped(unit.source, unit.skip or "unrelated file")


def split(unit: Unit, size: int, limits: Limits) -> list[Unit]:
    """Parts of about `size` bytes that together give the unit's items, if its format allows."""
    return [unit]

"""Writes values as people read them: rounded, with units, and with short names."""

import math
from collections.abc import Iterable
from typing import Any

from bcsurvey.printable import printable
from bcsurvey.text.names import short_name, short_path

UNKNOWN = "-"
_LONGEST_CELL = 1000
_BYTES = (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3), ("B", 1.0))
_SECONDS = (("h", 3600.0), ("min", 60.0), ("s", 1.0), ("ms", 1e-3))


def quantity(value: Any, unit: str | None = None) -> str:
    """One value as printable text. A unit that needs no conversion is not shown."""
    if value is None:
        return UNKNOWN
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        return _text(str(value), unit)
    match unit:
        case "bytes":
            return _scaled(value, _BYTES)
        case "seconds":
            return _scaled(value, _SECONDS)
        case "hours":
            return f"{_number(value)} h"
        case "times":
            return f"{_number(value)}x"
        case "share":
            return _percent(value)
    return _number(value)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def tally(counts: Iterable[tuple[str | None, int]]) -> str:
    """Such as `3 clean, 1 lossy`."""
    return ", ".join(f"{count:,} {name or 'unknown'}" for name, count in counts if count)


def _text(text: str, unit: str | None) -> str:
    if unit == "name":
        text = short_name(text)
    elif unit == "path":
        text = short_path(text)
    return printable(text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "...")


def _number(value: float) -> str:
    if math.isfinite(value) and (abs(value) >= 100 or value == round(value)):
        return f"{round(value):,}"
    return f"{value:.3g}"


def _scaled(value: float, steps: tuple[tuple[str, float], ...]) -> str:
    if value == 0:
        return "0"
    suffix, size = next((step for step in steps if abs(value) >= step[1]), steps[-1])
    return f"{_number(value / size)} {suffix}"


def _percent(share: float) -> str:
    """Rounding never makes some look like none, or most like all."""
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:,.1%}"

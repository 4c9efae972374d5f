"""Writes values as people read them: rounded, with units, and with short names."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from bcsurvey.printable import printable
from bcsurvey.reports.document import Table
from bcsurvey.reports.names import short_name, short_path

UNKNOWN = "-"
_LONGEST_CELL = 1000
_BYTES = (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3), ("B", 1.0))
_SECONDS = (("h", 3600.0), ("min", 60.0), ("s", 1.0), ("ms", 1e-3))


class Grid(NamedTuple):
    """A table's cells as printable text."""

    columns: list[str]
    headings: list[str]
    is_number: list[bool]
    body: list[list[str]]
    footer: list[list[str]]  # The remainder and the total.


def grid(table: Table) -> Grid:
    hidden = {*table.data_only_columns, *(["unit"] if "by-row" in table.units.values() else [])}
    columns = [name for name in table.rows.columns if name not in hidden]

    def cells(row: Mapping[str, Any]) -> list[str]:
        return [_cell(table, row, name) if name in row else "" for name in columns]

    footer = [cells(row) for row in footer_rows(table, has_total=table.rows.height > 1)]
    is_number = [table.rows.schema[name].is_numeric() for name in columns]
    # The cells say their own unit.
    headings = [
        name.removesuffix(f"_{table.units.get(name)}").replace("_", " ") for name in columns
    ]
    return Grid(
        columns,
        list(map(printable, headings)),
        is_number,
        [cells(row) for row in table.rows.to_dicts()],
        footer,
    )


def footer_rows(table: Table, *, has_total: bool) -> list[dict[str, Any]]:
    """The remainder and the total, each labelled in the first column that it leaves free."""
    rows = []
    if table.left_out:
        rows.append((f"[{table.left_out:,} more]", table.remainder))
    if table.total and (has_total or table.left_out):
        rows.append(("[total]", table.total))
    return [
        {next((name for name in table.rows.columns if name not in row), ""): label, **row}
        for label, row in rows
    ]


def _cell(table: Table, row: Mapping[str, Any], column: str) -> str:
    value, unit = row[column], table.units.get(column)
    text = quantity(value, row.get("unit") if unit == "by-row" else unit)
    is_gain = column in table.signed and isinstance(value, int | float) and value > 0
    return "+" + text if is_gain else text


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

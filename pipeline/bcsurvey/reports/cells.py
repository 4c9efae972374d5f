"""A table's cells as text."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import polars as pl

from bcsurvey.printable import printable
from bcsurvey.reports.blocks import Table
from bcsurvey.text.names import demangled
from bcsurvey.text.quantities import quantity

_MESSAGES_PER_CODE = 3


class Grid(NamedTuple):
    """A table's cells as printable text."""

    columns: list[str]
    headings: list[str]
    is_number: list[bool]
    body: list[list[str]]
    footer: list[list[str]]  # The remainder and the total.


def grid(table: Table, most_rows: int | None = None) -> Grid:
    hidden = {*table.data_only_columns, *(["unit"] if "by-row" in table.units.values() else [])}
    columns = [name for name in table.rows.columns if name not in hidden]

    def cells(row: Mapping[str, Any]) -> list[str]:
        return [cell(table, row, name) if name in row else "" for name in columns]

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
        [cells(row) for row in table.rows[:most_rows].to_dicts()],
        footer,
    )


def terse_grid(table: Table) -> Grid:
    """The same, less the messages that a terse table spares its reader."""
    cells = grid(table)
    if table.is_terse and "message" in cells.columns:
        seen = table.rows.select(pl.int_range(pl.len()).over("code")).to_series()
        for row in (seen >= _MESSAGES_PER_CODE).arg_true():
            cells.body[row][cells.columns.index("message")] = ""
    return cells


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


def cell(table: Table, row: Mapping[str, Any], column: str) -> str:
    value, unit = row[column], table.units.get(column)
    if column == "message" and value:
        value = demangled(value)
    text = quantity(value, row.get("unit") if unit == "by-row" else unit)
    is_gain = column in table.signed and isinstance(value, int | float) and value > 0
    return "+" + text if is_gain else text

"""Aligned text, for a terminal or a log."""

import itertools
import textwrap
from collections.abc import Iterator

import click
from rich.cells import cell_len, chop_cells

from bcsurvey.printable import printable
from bcsurvey.reports.cells import grid
from bcsurvey.reports.document import Block, Document, Facts, Heading, Paragraph, Table, Verbatim

_PROSE_WIDTH = 100
_NARROWEST_COLUMN = 16
_GAP = "  "
_COLOURS = {"plain": None, "good": "green", "warning": "yellow", "error": "red"}


def render(document: Document, terminal_width: int | None = None) -> str:
    """With a width the text is coloured and tables are wrapped; without, a row is one line."""
    blocks = [Heading(document.title), *document.blocks]
    parts = ["\n".join(_lines(block, terminal_width)) for block in blocks]
    text = "\n\n".join(part for part in parts if part) + "\n"
    return text if terminal_width else click.unstyle(text)


def _lines(block: Block, terminal_width: int | None) -> Iterator[str]:
    width = min(terminal_width or _PROSE_WIDTH, _PROSE_WIDTH)
    match block:
        case Heading(text):
            yield click.style(printable(text), bold=True, underline=True)
        case Paragraph(text, tone):
            yield from (click.style(line, fg=_COLOURS[tone]) for line in _wrap(text, width))
        case Verbatim(lines):
            yield from (f"  {printable(line)}" for line in lines)
        case Facts():
            yield from _facts(block, width)
        case Table(is_data_only=False):
            yield from _table(block, terminal_width)
            yield from (click.style(line, dim=True) for line in _wrap(block.note, width))


def _wrap(text: str, width: int) -> list[str]:
    return textwrap.wrap(printable(text), width, break_long_words=False, break_on_hyphens=False)


def _facts(block: Facts, width: int) -> Iterator[str]:
    indent = max((len(printable(fact.label)) for fact in block.facts), default=0) + len(_GAP)
    for label, value, detail, tone in block.facts:
        lines = _wrap(f"{value}; {detail}" if detail else value, max(width - indent, 20))
        for number, line in enumerate(lines):
            margin = ("" if number else printable(label)).ljust(indent)
            yield click.style(margin, bold=True, fg=_COLOURS[tone]) + line


def _table(table: Table, terminal_width: int | None) -> Iterator[str]:
    if table.rows.is_empty():
        yield click.style(printable(table.title), bold=True) + ": none"
        return
    yield click.style(printable(table.title), bold=True)
    cells = grid(table)
    rows = cells.body + cells.footer
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    # A heading of several words wraps, so that it does not widen a column of short numbers.
    widths = [
        max(width, *map(cell_len, heading.split()), 1)
        for width, heading in zip(widths, cells.headings, strict=True)
    ]
    if terminal_width:
        _narrow(widths, terminal_width - len(_GAP) * len(widths))
    for line in _row(cells.headings, widths, cells.is_number):
        yield click.style(line, dim=True)
    for row in rows:
        yield from _row(row, widths, cells.is_number)


def _narrow(widths: list[int], room: int) -> None:
    """Takes from the widest columns until all fit, if they can."""
    while sum(widths) > room and max(widths) > _NARROWEST_COLUMN:
        widths[widths.index(max(widths))] -= 1


def _row(row: list[str], widths: list[int], is_number: list[bool]) -> Iterator[str]:
    pieces = [_pieces(cell, width) for cell, width in zip(row, widths, strict=True)]
    for line in itertools.zip_longest(*pieces, fillvalue=""):
        padded = map(_pad, line, widths, is_number)
        yield (_GAP + _GAP.join(padded)).rstrip()


def _pieces(cell: str, width: int) -> list[str]:
    if cell_len(cell) <= width:
        return [cell]
    return [piece for line in _wrap(cell, width) for piece in chop_cells(line, width)]


def _pad(text: str, width: int, is_number: bool) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if is_number else text + padding

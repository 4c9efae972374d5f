"""Aligned text, for a terminal or a log."""

import itertools
import textwrap
from collections.abc import Iterator

import click
from rich.cells import cell_len, chop_cells

from bcsurvey.printable import printable
from bcsurvey.reports.cells import UNKNOWN, grid
from bcsurvey.reports.document import Block, Document, Facts, Heading, Paragraph, Table, Verbatim

_PROSE_WIDTH = 100
_TABLE_WIDTH = 120
_LONGEST_PHRASE = 44
_NARROWEST_COLUMN = 16
_GAP = "  "
_INDENT = " " * 6
_COLOURS = {"plain": None, "good": "green", "warning": "yellow", "error": "red"}


def render(document: Document, terminal_width: int | None = None) -> str:
    """With a width the text is coloured and fits; without, no name or path is broken."""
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
        case Table(is_data_only=False) if block.rows.is_empty():
            yield click.style(printable(block.title), bold=True) + ": none"
        case Table(is_data_only=False):
            yield click.style(printable(block.title), bold=True)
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
    """To fit, sentences move below their rows, then headings wrap, and on a terminal cells too."""
    cells, room = grid(table), terminal_width or _TABLE_WIDTH
    rows = cells.body + cells.footer
    widths = [max(map(cell_len, column)) for column in zip(cells.headings, *rows, strict=True)]
    below = []
    if _overflows(widths, room):
        below = [
            n
            for n, width in enumerate(widths)
            if n and width > _LONGEST_PHRASE and cells.columns[n] not in table.units
        ]
    kept = [n for n in range(len(widths)) if n not in below]
    widths = [widths[n] for n in kept]
    least = [
        max(map(cell_len, [*cells.headings[n].split(), *(row[n] for row in rows)])) for n in kept
    ]
    for place in sorted(range(len(kept)), key=lambda place: least[place] - widths[place]):
        if _overflows(widths, room):
            widths[place] = least[place]
    while terminal_width and _overflows(widths, room) and max(widths) > _NARROWEST_COLUMN:
        widths[widths.index(max(widths))] -= 1

    def lines(row: list[str]) -> Iterator[str]:
        pieces = [_pieces(row[n], width) for n, width in zip(kept, widths, strict=True)]
        for line in itertools.zip_longest(*pieces, fillvalue=""):
            padded = map(_pad, line, widths, (cells.is_number[n] for n in kept))
            yield (_GAP + _GAP.join(padded)).rstrip()

    yield from (click.style(line, dim=True) for line in lines(cells.headings))
    for row in rows:
        yield from lines(row)
        for n in below:
            text = f"{cells.headings[n]}: {row[n]}" if row[n] not in ("", UNKNOWN) else ""
            yield from (_INDENT + line for line in _wrap(text, room - len(_INDENT)))


def _overflows(widths: list[int], room: int) -> bool:
    return sum(widths) + len(_GAP) * len(widths) > room


def _pieces(cell: str, width: int) -> list[str]:
    if cell_len(cell) <= width:
        return [cell]
    return [piece for line in _wrap(cell, width) for piece in chop_cells(line, width)]


def _pad(text: str, width: int, is_number: bool) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if is_number else text + padding

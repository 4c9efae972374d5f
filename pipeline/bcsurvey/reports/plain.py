"""Blocks as aligned text, for a terminal or a log."""

import itertools
import textwrap
from collections.abc import Callable, Iterator, Sequence

import click
from rich.cells import cell_len, chop_cells

from bcsurvey.printable import printable
from bcsurvey.reports.blocks import Block, Facts, Heading, Paragraph, Points, Table, Verbatim
from bcsurvey.reports.cells import Grid, terse_grid
from bcsurvey.text.quantities import UNKNOWN

_PROSE_WIDTH = 100
_TABLE_WIDTH = 120
_LONGEST_PHRASE = 44
_NARROWEST_NAME = 12
_NARROWEST_TEXT = 22  # Keeps most finding codes whole.
_GAP = "  "
_INDENT = " " * 6
_COLOURS = {"plain": None, "good": "green", "warning": "yellow", "error": "red"}


def laid_out(title: str, blocks: Sequence[Block], terminal_width: int | None = None) -> str:
    """With a width the text is coloured and fits; without, no name or path is broken."""
    lines = list(_lines(Heading(title), terminal_width))
    for before, block in itertools.pairwise([None, *blocks]):
        if block is not None and (own := list(_lines(block, terminal_width))):
            is_attached = isinstance(before, Heading) and isinstance(block, Facts)
            lines += own if is_attached else ["", *own]
    text = "\n".join(lines) + "\n"
    return text if terminal_width else click.unstyle(text)


def _lines(block: Block, terminal_width: int | None) -> Iterator[str]:
    width = min(terminal_width or _PROSE_WIDTH, _PROSE_WIDTH)
    match block:
        case Heading(text):
            yield click.style(printable(text), bold=True, underline=True)
        case Paragraph(text, tone):
            yield from (click.style(line, fg=_COLOURS[tone]) for line in _wrap(text, width))
        case Points(points):
            for text, tone in points:
                first, *rest = _wrap(text, width - 2 * len(_GAP))
                yield f"{_GAP}{click.style('-', bold=True, fg=_COLOURS[tone])} {first}"
                yield from (2 * _GAP + line for line in rest)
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
    for label, value, detail, tone, _ in block.facts:
        lines = _wrap(f"{value}; {detail}" if detail else value, max(width - indent, 20))
        for number, line in enumerate(lines):
            margin = ("" if number else printable(label)).ljust(indent)
            yield click.style(margin, bold=True, fg=_COLOURS[tone]) + line


def _table(table: Table, terminal_width: int | None) -> Iterator[str]:
    cells, room = terse_grid(table), terminal_width or _TABLE_WIDTH
    widths = _widths(table, cells, room, may_break=terminal_width is not None)
    gap = _GAP if terminal_width is None or _span(widths) <= room else " "

    def lines(row: list[str]) -> Iterator[str]:
        pieces = [_pieces(row[column], width) for column, width in widths.items()]
        for line in itertools.zip_longest(*pieces, fillvalue=""):
            padded = map(_pad, line, widths.values(), (cells.is_number[n] for n in widths))
            yield (_GAP + gap.join(padded)).rstrip()

    yield from (click.style(line, dim=True) for line in lines(cells.headings))
    for row in cells.body + cells.footer:
        yield from lines(row)
        for column, cell in enumerate(row):
            if column not in widths and cell not in ("", UNKNOWN):
                below = _wrap(f"{cells.headings[column]}: {cell}", max(room - len(_INDENT), 1))
                yield from (_INDENT + line for line in below)


def _widths(table: Table, cells: Grid, room: int, *, may_break: bool) -> dict[int, int]:
    """The width of each column that stays in the row. The others go below it.

    Until the table fits: sentences go below, headings wrap, paths go below, and cells wrap.
    """
    columns = list(zip(*cells.body, *cells.footer, strict=True))
    least = [
        max(map(cell_len, [*column, *heading.split()]))
        for column, heading in zip(columns, cells.headings, strict=True)
    ]
    widths = {n: max(least[n], cell_len(heading)) for n, heading in enumerate(cells.headings)}
    units = [table.units.get(name) for name in cells.columns]

    def overflows() -> bool:
        return _span(widths) > room

    def without(is_moved: Callable[[int], bool]) -> dict[int, int]:
        return {n: width for n, width in widths.items() if n == 0 or not is_moved(n)}

    if overflows():
        widths = without(lambda n: units[n] is None and widths[n] > _LONGEST_PHRASE)
    for column in sorted(widths, key=lambda n: least[n] - widths[n]):
        if overflows():
            widths[column] = least[column]
    if may_break and overflows():
        widths = without(lambda n: units[n] == "path")
    while may_break and overflows():
        spare = {n: widths[n] - (_NARROWEST_NAME if units[n] else _NARROWEST_TEXT) for n in widths}
        widest = max(spare, key=spare.__getitem__)
        if spare[widest] <= 0:
            break
        widths[widest] -= 1
    return widths


def _span(widths: dict[int, int]) -> int:
    return sum(widths.values()) + len(_GAP) * len(widths)


def _pieces(cell: str, width: int) -> list[str]:
    if cell_len(cell) <= width:
        return [cell]
    return [piece for line in _wrap(cell, width) for piece in chop_cells(line, width)]


def _pad(text: str, width: int, is_number: bool) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if is_number else text + padding

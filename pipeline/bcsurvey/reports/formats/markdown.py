"""GitHub-flavoured Markdown, for a pull request or a job summary."""

import re
from collections.abc import Iterable, Iterator

from bcsurvey.printable import printable
from bcsurvey.reports.blocks import Block, Facts, Heading, Paragraph, Points, Table, Verbatim
from bcsurvey.reports.cells import terse_grid
from bcsurvey.reports.document import Document

_MARKUP = re.compile(
    r"""[\\`*\[\]|~#$@&<>]
    | (?<![^\W_])_ | _(?![^\W_])     # An underscore inside a word is no emphasis.
    | :(?=//|[\w+-]+:) | (?<=www)\.  # Bare links and emoji.
    | ^[-+=](?=[-+=\ ]|$) | (?<=\d)[.)](?=\ |$)  # List markers and rules.
    """,
    re.VERBOSE | re.IGNORECASE,
)
_MARKS = {"plain": "", "good": "\u2705 ", "warning": "\u26a0\ufe0f ", "error": "\u274c "}
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


def render(document: Document) -> str:
    parts = [f"# {_text(document.title)}", *("\n".join(_lines(b)) for b in document.blocks)]
    return "\n\n".join(part for part in parts if part) + "\n"


def _text(text: str) -> str:
    return _MARKUP.sub(lambda m: _ENTITIES.get(m[0], "\\" + m[0]), printable(text).strip())


def _lines(block: Block) -> Iterator[str]:
    match block:
        case Heading(text):
            yield f"## {_text(text)}"
        case Paragraph(text, tone):
            yield f"**{_text(text)}**" if tone in ("warning", "error") else _text(text)
        case Points(points):
            yield from (f"- {_MARKS[tone]}{_text(text)}" for text, tone in points)
        case Verbatim(lines):
            fence = "`" * max(map(len, ["``", *re.findall("`+", "\n".join(lines))])) + "`"
            yield from (fence, *map(printable, lines), fence)
        case Facts(facts):
            for label, value, detail, *_ in facts:
                yield f"- **{_text(label)}:** {_text(f'{value}; {detail}' if detail else value)}"
        case Table(is_data_only=False):
            yield from _table(block)


def _table(table: Table) -> Iterator[str]:
    if table.rows.is_empty():
        yield f"**{_text(table.title)}:** none"
    else:
        cells = terse_grid(table)
        yield from (f"**{_text(table.title)}**", "", _row(map(_text, cells.headings)))
        yield _row("--:" if is_number else "---" for is_number in cells.is_number)
        yield from (_row(map(_text, row)) for row in cells.body + cells.footer)
    if table.note and table.rows.height:
        yield from ("", _text(table.note))


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"

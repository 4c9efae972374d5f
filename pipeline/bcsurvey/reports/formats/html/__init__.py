"""One page that needs no network and no other file.

The markup has every answer and the first rows of each table. The script takes the tables over, and
unpacks the rows of one only when it is shown.
"""

import base64
import hashlib
import itertools
import re
from collections.abc import Iterator, Sequence
from importlib import resources
from typing import NamedTuple

import jinja2
import markupsafe

from bcsurvey.printable import printable
from bcsurvey.reports.blocks import Block, Heading, Table
from bcsurvey.reports.cells import grid
from bcsurvey.reports.document import Document
from bcsurvey.reports.formats.html.bars import bars
from bcsurvey.reports.formats.html.sheets import sheets
from bcsurvey.reports.formats.svg import image

MOST_BYTES = 18_000_000
"""Of the tables' rows, which leaves the whole page under 20 MB."""

_PLAIN_ROWS = 10
_SCRIPTS = ("dom.js", "sheets.js", "table.js", "views.js")  # Each after those that it imports.
_LISTS = {
    "findings": ("Findings", "findings"),
    "modules": ("Modules", "modules"),
    "programs": ("Programs", "program_sizes"),
    "functions": ("Functions", "functions"),
    "types": ("Types", "debug_types", "recursive_types"),
}
"""The views that hold a listing: the title of each, and the listings that can serve."""


class _View(NamedTuple):
    name: str
    title: str
    blocks: list[Block]
    listing: str | None = None


def render(document: Document) -> str:
    files = resources.files(__package__)
    parts = "".join((files / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    script = re.sub(r"(?m)^import [^;]*;\n|^export ", "", parts)
    shown = [b for b in document.blocks if not (isinstance(b, Table) and b.is_data_only)]
    tables, listings = [b for b in shown if isinstance(b, Table)], document.listings()
    packed = sheets([*listings[1:], *tables], listings[0] if listings else None, MOST_BYTES)
    # Plain strings are escaped; only what this package wrote is marked as markup.
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    own = dict(zip(map(id, tables), packed[len(listings) :], strict=True))
    return environment.from_string((files / "page.html").read_text(encoding="utf-8")).render(
        title=document.title,
        views=list(_views(shown, listings)),
        listings=list(zip(listings, packed, strict=False)),
        sheet=lambda table: own[id(table)],
        runs=lambda blocks: [(k.__name__, list(b)) for k, b in itertools.groupby(blocks, type)],
        style=markupsafe.Markup((files / "style.css").read_text(encoding="utf-8")),
        script=markupsafe.Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        grid=lambda table: grid(table.head(_PLAIN_ROWS)),
        bars=bars,
        image=lambda drawing: markupsafe.Markup(image(drawing)),
    )


def _views(blocks: Sequence[Block], listings: Sequence[Table]) -> Iterator[_View]:
    """The answers, the lists, and each other section. A section joins the list of its name."""
    view = _View("answers", "Answers", [])
    sections = {view.name: view}
    for block in blocks:
        if isinstance(block, Heading) and block.section:
            view = sections[block.section] = _View(block.section, block.text, [])
        else:
            view.blocks.append(block)
    yield sections.pop("answers")
    known = {listing.name for listing in listings}
    for name, (title, *choices) in _LISTS.items():
        if listing := next((choice for choice in choices if choice in known), None):
            yield sections.pop(name, _View(name, title, []))._replace(listing=listing)
    yield from sections.values()

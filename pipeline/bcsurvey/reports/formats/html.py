"""One page that needs no network and no other file."""

import base64
import dataclasses
import hashlib
import itertools
import math
from collections.abc import Callable
from importlib import resources
from typing import NamedTuple

import jinja2
import markupsafe

from bcsurvey.printable import printable
from bcsurvey.reports.cells import grid
from bcsurvey.reports.document import Block, Chart, Document, Heading, Table
from bcsurvey.reports.formats.svg import image
from bcsurvey.text.quantities import quantity

MOST_BYTES = 5_000_000
_MOST_ROWS = 4096
_LENGTHS: dict[str, Callable[[float], float]] = {
    "linear": float,
    "logarithmic": math.log1p,
    "shares": bool,
}


class _Bar(NamedTuple):
    label: str
    total: str
    parts: list[tuple[float, str]]  # The width in percent, and the tooltip.


def render(document: Document) -> str:
    """Tables give rows up to their remainders until the page is small enough."""
    rows = _MOST_ROWS
    while True:
        blocks = [b.head(rows) if isinstance(b, Table) else b for b in document.blocks]
        page = _page(dataclasses.replace(document, blocks=blocks))
        size = len(page.encode())
        if size < MOST_BYTES or rows <= 1:
            return page
        longest = max((b.rows.height for b in blocks if isinstance(b, Table)), default=0)
        rows = longest * MOST_BYTES // size * 3 // 4 or 1


def _page(document: Document) -> str:
    files = resources.files(__package__) / "page"
    script = (files / "sort.js").read_text()
    # Plain strings are escaped; only what this package wrote is marked as markup.
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    shown = [b for b in document.blocks if not (isinstance(b, Table) and b.is_data_only)]
    return environment.from_string((files / "page.html").read_text()).render(
        title=document.title,
        headings=[block.text for block in shown if isinstance(block, Heading)],
        runs=[(kind, list(blocks)) for kind, blocks in itertools.groupby(shown, _kind)],
        style=markupsafe.Markup((files / "style.css").read_text()),
        script=markupsafe.Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        grid=grid,
        bars=_bars,
        image=lambda drawing: markupsafe.Markup(image(drawing)),
    )


def _kind(block: Block) -> str:
    return type(block).__name__


def _bars(chart: Chart) -> list[_Bar]:
    series = chart.rows.columns[1:]
    length = _LENGTHS[chart.scale]
    totals = [sum(filter(None, values)) for _, *values in chart.rows.rows()]
    longest = length(max(totals, default=0))
    bars = []
    for label, *values in chart.rows.rows():
        known = [value for value in values if value is not None]
        percent_each = 100 * length(sum(known)) / longest / sum(known) if any(known) else 0
        parts = [
            (round((value or 0) * percent_each, 2), f"{name}: {quantity(value, chart.unit)}")
            for name, value in zip(series, values, strict=True)
        ]
        total = quantity(sum(known) if known else None, chart.unit)
        bars.append(_Bar(quantity(label, "path"), total, parts))
    return bars

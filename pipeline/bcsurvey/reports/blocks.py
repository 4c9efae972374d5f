"""The parts of a report, apart from how any format shows it.

Every string here is plain text, and may come from an input: the formats do all the escaping.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import polars as pl

from bcsurvey.queries.summary import Fact, Tone

Unit = Literal["bytes", "seconds", "hours", "share", "times", "name", "path", "by-row"]
"""How people are shown a column; CSV and JSON always hold the values as they are.

A `share` is a fraction, shown in percent. A `name` is demangled and shortened, a `path` shortened.
`by-row` takes the unit from the row's `unit` column, which is then not shown.
"""


class Heading(NamedTuple):
    text: str
    section: str = ""  # The section that it opens, which the page shows as a view of its own.


class Paragraph(NamedTuple):
    text: str
    tone: Tone = "plain"


class Points(NamedTuple):
    """A list of sentences."""

    points: Sequence[Paragraph]


class Verbatim(NamedTuple):
    """Lines that keep their layout, such as a listing or a command."""

    lines: Sequence[str]


class Facts(NamedTuple):
    facts: Sequence[Fact]


@dataclass(frozen=True)
class Table:
    name: str  # Its key in JSON, and for `--table`.
    title: str
    rows: pl.DataFrame
    units: Mapping[str, Unit] = field(default_factory=dict)
    signed: Sequence[str] = ()  # Columns of changes, which show a plus sign.
    note: str = ""
    left_out: int = 0  # How many more rows there are.
    sums: Mapping[str, float | None] = field(default_factory=dict)  # Over those too.
    maxima: Mapping[str, float | None] = field(default_factory=dict)
    shares: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # Part and whole, in sums.
    is_data_only: bool = False  # Only CSV and JSON have it, since it would tell a reader nothing.
    data_only_columns: Sequence[str] = ()  # Likewise.
    is_terse: bool = False  # Text and Markdown show the `message` of only the first of each `code`.

    @property
    def total(self) -> dict[str, float | None]:
        return self._with_shares({**self.sums, **self.maxima}) if self.sums else {}

    @property
    def remainder(self) -> dict[str, float | None]:
        """The sums over the rows that were left out."""
        if not self.left_out:
            return {}
        return self._with_shares(
            {
                name: None if total is None else total - self.rows.select(pl.sum(name)).item()
                for name, total in self.sums.items()
            }
        )

    def head(self, count: int) -> "Table":
        rows = self.rows.head(count)
        return replace(self, rows=rows, left_out=self.left_out + self.rows.height - rows.height)

    def _with_shares(self, row: dict[str, float | None]) -> dict[str, float | None]:
        for name, columns in self.shares.items():
            part, whole = map(row.get, columns)
            row[name] = part / whole if part is not None and whole else None
        return row


class Chart(NamedTuple):
    """Horizontal bars, which only the page shows.

    The first column of `rows` labels the bars, and the others are stacked in each.
    """

    title: str
    rows: pl.DataFrame
    unit: Unit | None = None
    tones: Sequence[Tone] = ()  # One for each stacked column, where their colours mean something.
    scale: Literal["linear", "logarithmic", "shares"] = "linear"  # With shares, all bars are full.


class Box(NamedTuple):
    lines: Sequence[str]  # The first is its name.


class Edge(NamedTuple):
    src: int
    dst: int
    label: str = ""  # Only in a cycle.


class Drawing(NamedTuple):
    """A graph, which the page, Graphviz and SVG show. Edges hold indices into `nodes`."""

    title: str
    nodes: Sequence[Box]
    edges: Sequence[Edge]
    shape: Literal["cycle", "tree"]  # A cycle's nodes are in order; a tree's edges lead to leaves.


Block = Heading | Paragraph | Points | Verbatim | Facts | Table | Chart | Drawing

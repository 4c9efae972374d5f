"""Tables as the page's script takes them, within a budget of bytes.

A column is its distinct texts, in the order in which they sort, and an index into them for each
row. So the script formats nothing and compares only integers.
"""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
import polars as pl
from isal import igzip

from bcsurvey.analyses.cost.plan import ANY_SUBJECT
from bcsurvey.analyses.registry import BY_NAME
from bcsurvey.analyses.summaries import summaries
from bcsurvey.printable import printable
from bcsurvey.queries.columns import rank
from bcsurvey.reports.blocks import Table
from bcsurvey.reports.cells import cell, grid
from bcsurvey.reports.explanations.spellings import plain_name
from bcsurvey.schema import SEVERITIES
from bcsurvey.text.names import demangled_all, tidy_path

_LONGEST_TEXT = 1000
_PROSE_FROM = 48  # Characters. Longer sentences get a line of their own below the row.
_MODULE_COLUMNS = ("module", "other_module", "needed_by", "copy_of", "example")
_LINKS = {
    **dict.fromkeys(_MODULE_COLUMNS, "module"),
    **dict.fromkeys(("name", "subject", "commonest", "symbol", "function", "field_type"), "name"),
    **dict.fromkeys(("language", "compiler", "target"), "modules"),
    "code": "code",
    "program": "program",
}
_PATHS = ("location", "file", "source", "source_filename", "key")
_VERDICTS = [each.verdicts.order for each in summaries(BY_NAME).values() if each.verdicts]
_WORST_FIRST = [SEVERITIES, *(order[::-1] for order in _VERDICTS)]


@dataclass
class _Shared:
    """What the tables of a page have in common."""

    paths: pl.Series | None = None  # Of the modules, in order.
    labels: dict[str, str] = field(default_factory=dict)  # By text. Several list the same names.


def sheets(tables: Sequence[Table], modules: Table | None, budget: int) -> list[str]:
    """That of `modules`, if there is one, and then each table's. The longest are cut first."""
    head: list[str] = []
    shared = _Shared()
    if modules is not None:
        (modules,), head = _within([modules], shared, budget // 3)
        shared.paths = _in_order(modules.rows, ["module"]).to_series()
    return [*head, *_within(list(tables), shared, budget - sum(map(len, head)))[1]]


def _within(tables: list[Table], shared: _Shared, budget: int) -> tuple[list[Table], list[str]]:
    packed = [_packed(table, shared) for table in tables]
    while sum(map(len, packed)) > budget and any(table.rows.height for table in tables):
        share = _fair_share(sorted(map(len, packed)), budget * 9 // 10)
        for place, table in enumerate(tables):
            if len(packed[place]) > share:
                tables[place] = table.head(table.rows.height * share // len(packed[place]))
                packed[place] = _packed(tables[place], shared)
    return tables, packed


def _fair_share(sizes: list[int], budget: int) -> int:
    """The most that one may have, if those that need less keep what they have."""
    for place, size in enumerate(sizes):
        if size > (share := budget // (len(sizes) - place)):
            return share
        budget -= size
    return sizes[-1]


def _packed(table: Table, shared: _Shared) -> str:
    frame = grid(table, most_rows=0)
    sheet = {
        "name": table.name,
        "title": printable(table.title),
        "size": table.rows.height,
        "leftOut": table.left_out,
        "footer": frame.footer,
        "columns": [
            {"name": name, "heading": heading} | _column(table, name, shared)
            for name, heading in zip(frame.columns, frame.headings, strict=True)
        ],
    }
    return base64.b64encode(igzip.compress(msgspec.json.encode(sheet), mtime=0)).decode()


def _column(table: Table, name: str, shared: _Shared) -> dict[str, Any]:
    """An index is null for an unknown value. Without `labels`, it counts the modules' paths."""
    rows, values, paths = table.rows, table.rows[name], shared.paths
    link = _LINKS.get(name) if values.dtype == pl.String else None
    if link == "module" and paths is not None and values.is_in(paths.implode()).all():
        places = values.replace_strict(
            paths, range(len(paths)), default=None, return_dtype=pl.Int32
        )
        return {"kind": "path", "link": link, "indices": places.to_list()}
    keys = [name, "unit"] if table.units.get(name) == "by-row" else [name]
    distinct = _in_order(rows, keys)
    indexed = rows.select(keys).join(
        distinct.with_row_index("(index)"), on=keys, how="left", maintain_order="left"
    )
    column: dict[str, Any] = {"link": link, "indices": indexed["(index)"].to_list()}
    if values.dtype != pl.String:
        labels = [cell(table, row, name) for row in distinct.iter_rows(named=True)]
        return column | {
            "kind": "number" if values.dtype.is_numeric() else "word",
            "labels": labels,
        }
    return column | _texts(table, name, link, distinct[name].to_list(), shared.labels)


def _texts(
    table: Table, name: str, link: str | None, texts: list[str], known: dict[str, str]
) -> dict[str, Any]:
    unit = table.units.get(name)
    if link in ("module", "program") or unit == "path" or name in _PATHS:
        # Only a header's path is tidied: the others are what a view is addressed by.
        tidied = texts if link else [tidy_path(text) for text in texts]
        return {"kind": "path", "labels": list(map(printable, tidied))}
    new = [text for text in texts if text not in known]
    known |= zip(new, (printable(text[:_LONGEST_TEXT]) for text in demangled_all(new)), strict=True)
    labels = [known[text] for text in texts]
    if link == "name":
        labels = [label or "(unnamed)" for label in labels]
        plain = ((place, label, _id_of(label)) for place, label in enumerate(labels))
        return {
            "kind": "name",
            "labels": labels,
            "ids": {p: n for p, label, n in plain if n != label},
        }
    is_prose = max(map(len, labels), default=0) > _PROSE_FROM
    return {"kind": "name" if unit == "name" else "prose" if is_prose else "word", "labels": labels}


def _id_of(name: str) -> str:
    """It is empty for what names no one thing, and so has no view."""
    return "" if name == ANY_SUBJECT else plain_name(name)


def _in_order(rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """The distinct values: severities and verdicts by gravity, and digits in text as numbers."""
    name = keys[0]
    distinct = rows.select(keys).drop_nulls(name).unique()
    if distinct[name].dtype != pl.String:
        return distinct.sort(keys)
    for order in _WORST_FIRST:
        if distinct[name].is_in(order).all():
            return distinct.sort(-rank(name, order))
    padded = (
        pl.col(name)
        .str.replace_all(r"\d+", "0" * 9 + "${0}")
        .str.replace_all(r"0*(\d{10,})", "${1}")
    )
    return distinct.sort(padded.str.to_lowercase(), name)

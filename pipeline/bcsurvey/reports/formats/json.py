"""Everything but the pictures as one JSON object, unrounded and with names as they are stored."""

import json
from typing import Any

import polars.selectors as cs

from bcsurvey.reports.blocks import Facts, Paragraph, Points, Table, Verbatim
from bcsurvey.reports.document import Document


def render(document: Document) -> str:
    facts: dict[str, str] = {}
    notes: list[str] = []
    for block in document.blocks:
        match block:
            case Facts():
                facts |= {
                    f.label: "; ".join(filter(None, (f.value, f.detail))) for f in block.facts
                }
            case Paragraph(text):
                notes.append(text)
            case Points(points):
                notes += (point.text for point in points)
            case Verbatim(lines):
                notes.append("\n".join(lines))
    tables = {name: _table(table) for name, table in document.tables.items()}
    whole = {"title": document.title, **document.about, "facts": facts, "notes": notes}
    # Escaping all but ASCII also keeps control characters from a terminal.
    return json.dumps(whole | {"tables": tables}, default=str) + "\n"


def _table(table: Table) -> dict[str, Any]:
    # JSON has no infinity and no NaN.
    rows = table.rows.with_columns(cs.float().replace([float("inf"), float("-inf")], None))
    return {
        "title": table.title,
        "note": table.note,
        "rows": rows.fill_nan(None).to_dicts(),
        "left_out": table.left_out,
        "remainder": table.remainder or None,
        "total": table.total or None,
    }

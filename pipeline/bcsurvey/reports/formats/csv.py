"""One table as CSV, unrounded, in which no text is a formula to a spreadsheet."""

import csv
import io
from typing import Any

from bcsurvey.errors import SurveyError
from bcsurvey.printable import printable
from bcsurvey.reports.cells import footer_rows
from bcsurvey.reports.document import Document

_FORMULA_STARTS = ("=", "+", "-", "@")


def render(document: Document) -> str:
    """The first table, with its remainder but no total, so that each column sums to the total."""
    if not document.tables:
        raise SurveyError("there is no table to write as CSV; try --format json")
    table = next(iter(document.tables.values()))
    columns = table.rows.columns
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows(map(_cell, row) for row in table.rows.iter_rows())
    for remainder in footer_rows(table, has_total=False)[:1]:
        writer.writerow(_cell(remainder.get(name)) for name in columns)
    return out.getvalue()


def _cell(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = printable(value)
    return "'" + text if text.lstrip().startswith(_FORMULA_STARTS) else text

"""Stored runs with rows that a test chooses."""

from datetime import UTC, datetime

import msgspec
import polars as pl

from bcsurvey.analyses.registry import ANALYSES, TABLES
from bcsurvey.config import Config
from bcsurvey.store.layout import batch_name, part_path
from bcsurvey.store.manifest import Manifest, write_manifest
from bcsurvey.store.parquet import stored_schema
from bcsurvey.store.receipts import Receipt, write_receipt
from bcsurvey.store.run import open_run
from bcsurvey.store.storage import storage_at


def run_of(path, tables, config=None, **manifest):
    """A finished run without roll-ups. A row is a dict; a number that it lacks is 1, text null."""
    frames = {name: _frame(name, tables.get(name, [])) for name in TABLES}
    batch = batch_name("0" * 8, 0)
    for name, frame in frames.items():
        frame.write_parquet(path / part_path(name, batch), mkdir=True)
    write_receipt(storage_at(path), Receipt(batch, "", {}, []))
    fields = {
        "tool_version": "0",
        "analysis_versions": {analysis.name: analysis.version for analysis in ANALYSES},
        "config": msgspec.to_builtins(config or Config()),
        "inputs": [],
        "directory": str(path),
        "started": datetime.now(UTC),
        "complete": True,
        "tables": list(TABLES),
        "modules": frames["modules"].height,
        "failures": frames["failures"].height,
    }
    write_manifest(storage_at(path), Manifest(**fields | manifest))
    return open_run(path)


def _frame(name, rows):
    schema = pl.Schema(stored_schema(TABLES[name].schema))
    if isinstance(rows, pl.DataFrame):
        return rows.cast(dict(schema))
    defaults = {column: 1 if kind.is_numeric() else None for column, kind in schema.items()}
    defaults |= dict.fromkeys(defaults.keys() & {"duplicate_of"})
    assert all(row.keys() <= defaults.keys() for row in rows)
    return pl.DataFrame([defaults | row for row in rows], schema)


HOSTILE = (
    "<script>alert(1)</script>",
    "=1+1",
    "[red]x[/red]",
    "a|b",
    "\x1b[31mred\x07\x9b\u202e",
    'q"] x [label="\\N &lt; \\',
    "[link](https://example.com) **b** `c` _d_ ~~e~~ ![i](j) a\\|b",
    "line\n# break\r",
    "{{ 7 * 7 }}</td></pre></svg><img src=x onerror=alert(1)>",
)
"""Names that would act, in some format, if they were not kept as text."""

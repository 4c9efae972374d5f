"""Stored runs with just the rows that a test names."""

from datetime import UTC, datetime

import msgspec
import polars as pl

from bcsurvey.analyses.registry import ANALYSES, TABLES
from bcsurvey.config import Config
from bcsurvey.store.layout import EMPTY, part_path
from bcsurvey.store.manifest import Manifest, write_manifest
from bcsurvey.store.parquet import stored_schema
from bcsurvey.store.run import open_run
from bcsurvey.store.storage import storage_at
from bcsurvey.survey import module_id

_COMPARED = ("modules", "failures", "findings", "costs", "recursion", "tbaa", "mlir")


def finding(subject, code="tbaa-invalid-tag", severity="error", **columns):
    return {"code": code, "severity": severity, "subject": subject, "message": "bad"} | columns


def cost(value, measure="output_bytes", basis="estimate"):
    row = {"migration": "mlir-22", "measure": measure, "unit": "bytes"}
    return row | {"value": value, "basis": basis}


def module(key, size=100, *, source=None, **rows_by_table):
    return key, size, source, rows_by_table


def stored_run(path, *modules, failed=(), **manifest):
    """Sources lie under `path`, so no two runs share a `module_id`."""
    rows = {name: [] for name in _COMPARED}
    for key, size, source, rows_by_table in modules:
        source = f"{path}/{source or key}"
        own = {"source": source, "key": key, "size_bytes": size, "content_hash": str(size)}
        for name, added in {"modules": [own], **rows_by_table}.items():
            rows[name] += [row | {"module_id": module_id(source)} for row in added]
    rows["failures"] = [
        {"source": f"{path}/{key}", "key": key, "code": "damaged-bitcode", "message": "cut short"}
        for key in failed
    ]
    for name in _COMPARED:
        (path / name).mkdir(parents=True)
        frame = pl.DataFrame(rows[name], pl.Schema(stored_schema(TABLES[name].schema)))
        frame.write_parquet(path / part_path(name, EMPTY))
    defaults = {
        "tool_version": "0",
        "analysis_versions": {analysis.name: analysis.version for analysis in ANALYSES},
        "config": msgspec.to_builtins(Config()),
        "label": path.name,
        "inputs": [],
        "directory": str(path),
        "started": datetime(2027, 1, 1, tzinfo=UTC),
        "complete": True,
        "tables": list(_COMPARED),
        "modules": len(modules),
        "failures": len(failed),
    }
    write_manifest(storage_at(path), Manifest(**defaults | manifest))
    return open_run(path)

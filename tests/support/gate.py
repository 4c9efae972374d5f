"""Stored runs that are written module by module."""

from collections import defaultdict

from bcsurvey.analyses.survey import module_id
from support.reports import run_of


def finding(subject, code="tbaa-invalid-tag", severity="error", **columns):
    return {"code": code, "severity": severity, "subject": subject, "message": "bad"} | columns


def cost(value, measure="output_bytes", basis="estimate"):
    row = {"migration": "mlir-22", "measure": measure, "unit": "bytes"}
    return row | {"value": value, "basis": basis}


def module(key, size=100, *, source=None, **rows_by_table):
    return key, size, source, rows_by_table


def stored_run(path, *modules, failed=(), **manifest):
    """Sources lie under `path`, so no two runs share a `module_id`."""
    rows = defaultdict(list)
    for key, size, source, rows_by_table in modules:
        source = f"{path}/{source or key}"
        own = {"source": source, "key": key, "size_bytes": size, "content_hash": str(size)}
        for name, added in {"modules": [own], **rows_by_table}.items():
            rows[name] += [row | {"module_id": module_id(source)} for row in added]
    rows["failures"] = [
        {"source": f"{path}/{key}", "key": key, "code": "damaged-bitcode", "message": "cut short"}
        for key in failed
    ]
    return run_of(path, rows, **{"label": path.name} | manifest)

"""Writes what fails the gate as SARIF 2.1.0, which code hosts show beside the source."""

import json
import posixpath
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import polars as pl
import xxhash

from bcsurvey import __version__
from bcsurvey.analyses.registry import FINDING_CODES
from bcsurvey.gate.sides import unfitness
from bcsurvey.gate.suppressions import FAILED_INPUT
from bcsurvey.gate.tables import GRAVITY, by_root_cause
from bcsurvey.gate.thresholds import FAILING
from bcsurvey.printable import printable
from bcsurvey.queries.columns import LOCATION
from bcsurvey.schema import FindingCode
from bcsurvey.store.layout import MANIFEST
from bcsurvey.store.run import Run
from bcsurvey.text.names import demangled
from bcsurvey.text.quantities import counted, quantity

MOST_RESULTS = 2_000
"""Of findings, and again of failed inputs: code hosts refuse very long logs."""

_FAILED = FindingCode(
    FAILED_INPUT, "error", "An input could not be analysed.", "Repair the input or remove it."
)
_UNMET = FindingCode(
    "unmet-threshold",
    "error",
    "A metric is outside its limit, or is not known.",
    "See `bcsurvey diff` for the modules that moved it, or change the limit.",
)
_UNFIT = FindingCode(
    "incomplete-run", "error", "The scan did not finish, or found no module.", "Run the scan again."
)
_RULES = FINDING_CODES | {rule.code: rule for rule in (_FAILED, _UNMET, _UNFIT)}

_Json = dict[str, Any]


def render(run: Run, findings: pl.LazyFrame, failures: pl.LazyFrame, limits: pl.DataFrame) -> str:
    causes = _with_directories(by_root_cause(findings), run).sort(
        -GRAVITY, -pl.col("modules"), "code", "subject"
    )
    tables = [causes, failures.sort("source", "message")]
    counts = pl.collect_all(rows.select(pl.len()) for rows in tables)
    shown_causes, shown_failures = pl.collect_all(rows.head(MOST_RESULTS) for rows in tables)
    results = [
        *_run_results(run, limits),
        *map(_finding_result, shown_causes.iter_rows(named=True)),
        *map(_failure_result, shown_failures.iter_rows(named=True)),
    ]
    codes = sorted({result["ruleId"] for result in results} & _RULES.keys())
    driver = {"name": "bcsurvey", "version": __version__, "rules": [_rule(code) for code in codes]}
    left_out = sum(max(count.item() - MOST_RESULTS, 0) for count in counts)
    log = {"tool": {"driver": driver}, "results": results, "properties": {"leftOut": left_out}}
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [log]}, indent=1) + "\n"


def _with_directories(causes: pl.LazyFrame, run: Run) -> pl.LazyFrame:
    """A cause without a file of its own is shown in the compiled file, if that is known."""
    if not run.has("source_files"):
        return causes.with_columns(directory=None)
    keys = ["module_id", "file"]
    is_source = pl.col("language").is_not_null() & ~pl.col("source_filename").str.contains("-cgu")
    compiled = run.table("modules").filter(is_source).select("module_id", "source_filename")
    file = pl.coalesce(pl.when(LOCATION.is_not_null()).then("file"), "source_filename")
    causes = causes.join(compiled, on="module_id", how="left").with_columns(file)
    directories = run.table("source_files").join(causes, on=keys, how="semi")
    return causes.join(directories.group_by(keys).agg(pl.min("directory")), on=keys, how="left")


def _rule(code: str) -> _Json:
    rule = _RULES[code]
    return {
        "id": code,
        "shortDescription": {"text": rule.meaning},
        "fullDescription": {"text": f"{rule.meaning} {rule.remedy}"},
        "help": {"text": rule.remedy},
        "defaultConfiguration": {"level": rule.severity},
    }


def _run_results(run: Run, limits: pl.DataFrame) -> Iterator[_Json]:
    manifest = _location(f"{run.path.rstrip('/')}/{MANIFEST}")
    if reason := unfitness(run):
        yield _result(_UNFIT.code, "error", "", f"{reason.capitalize()}.", manifest)
    for row in limits.filter(pl.col("status").is_in(FAILING)).iter_rows(named=True):
        new, old = (quantity(row[side], row["unit"]) for side in ("new", "old"))
        text = f"{row['metric']} is {new} (baseline: {old}), against {row['limit']}."
        yield _result(_UNMET.code, "error", f"{row['metric']} {row['limit']}", text, manifest)


def _finding_result(cause: dict[str, Any]) -> _Json:
    where = f"In {counted(cause['modules'], 'module')}, starting with {cause['key']}."
    text = demangled(f"{cause['subject']}: {cause['message']} {where}")
    if cause["file"]:
        path = posixpath.normpath(posixpath.join(cause["directory"] or "", cause["file"]))
        place = _location(path, cause["line"])
    else:
        place = _location(cause["source"])
    return _result(cause["code"], cause["severity"], cause["subject"] or "", text, place)


def _failure_result(failure: dict[str, Any]) -> _Json:
    text = f"{failure['code']}: {failure['message']}"
    return _result(FAILED_INPUT, "error", failure["key"], text, _location(failure["source"]))


def _result(code: str, level: str, identity: str, text: str, location: _Json) -> _Json:
    # In a SARIF message, braces mark an argument and `[text](target)` is a link.
    plain = printable(text).replace("{", "{{").replace("}", "}}").replace("](", "] (")
    fingerprint = xxhash.xxh3_128_hexdigest(f"{code}\0{identity}".encode())
    return {
        "ruleId": code,
        "level": level,
        "message": {"text": plain},
        "locations": [location],
        # GitHub reads only the first, and would otherwise take a moved line for a new alert.
        "partialFingerprints": {
            "primaryLocationLineHash": fingerprint,
            "rootCause/v1": fingerprint,
        },
    }


def _location(path: str, line: int | None = None) -> _Json:
    """Quoting the colon keeps a path such as `javascript:x` from being a link."""
    uri = ("file://" if path.startswith("/") else "") + quote(path)
    region = {"region": {"startLine": line}} if line and line > 0 else {}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, **region}}

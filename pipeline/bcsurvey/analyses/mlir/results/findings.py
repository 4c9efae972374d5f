"""Words a forecast's problems. Some are in most modules, so they are built as columns."""

import re
import string
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bcsurvey.analyses.mlir import spec
from bcsurvey.analyses.mlir.forecast import KIND_NAMES, Array, Forecast
from bcsurvey.analyses.mlir.results.ledger import Problem
from bcsurvey.analyses.mlir.rules.losses import Lost
from bcsurvey.analyses.shared import FINDINGS
from bcsurvey.schema import SEVERITIES, TEXT, FindingCode, Rows, labels, nullable


class _Wording(NamedTuple):
    code: FindingCode
    message: str  # Braces name columns.
    subject: str = "{name}"


_WORDINGS = {
    Problem.SIZE_AWARE_TBAA: _Wording(
        spec.SIZE_AWARE_TBAA,
        "the import fails with `unsupported TBAA node format`.",
        "size-aware TBAA",
    ),
    Problem.UNSUPPORTED_TBAA: _Wording(
        spec.UNSUPPORTED_TBAA,
        "the import fails on a TBAA node that refers to itself or has no name.",
        "self-referencing or nameless TBAA node",
    ),
    Problem.ASSIGNMENT_TRACKING: _Wording(
        spec.ASSIGNMENT_TRACKING,
        "the import fails with `unhandled intrinsic` on `llvm.dbg.assign`.",
        "assignment tracking",
    ),
    Problem.DISPLACED_LANDING_PAD: _Wording(
        spec.DISPLACED_LANDING_PAD,
        "the import fails, having put the value of {name} ahead of a landing pad.",
        "debug value in a landing pad",
    ),
    Problem.NAMELESS_TBAA_ROOT: _Wording(
        spec.UNSUPPORTED_TBAA, "the export crashes on a TBAA root without a name.", "nameless root"
    ),
    Problem.WIDE_SWITCH: _Wording(
        spec.WIDE_SWITCH, "the export fails with `integer value too large`.", "wide switch case"
    ),
    Problem.UNBREAKABLE_CYCLE: _Wording(
        spec.UNBREAKABLE_CYCLE, "the import never leaves a cycle through {name}{cycle}."
    ),
    Problem.TOO_DEEP: _Wording(spec.TOO_DEEP, "the import goes {figure} nodes deep from {name}."),
    Problem.MISSING_FIELD: _Wording(
        spec.MISSING_FIELD, "the import crashes on {name}, a {kind} that lacks or loses a field."
    ),
    Problem.OVER_BUDGET: _Wording(
        spec.OVER_BUDGET, "the import takes over {figure} steps, going round {name}{cycle}."
    ),
    Problem.STATIC_MEMBER: _Wording(
        spec.STATIC_MEMBER, "the export fails with `invalid tag` on the static member {name}."
    ),
    Problem.UNRESOLVED_CYCLE: _Wording(
        spec.UNRESOLVED_CYCLE, "the export leaves a cycle through {name} unresolved{cycle}."
    ),
    Problem.UNBOUND_SELF_REFERENCE: _Wording(
        spec.INVALID_ATTRIBUTE, "the export meets a self reference to {name} outside of it."
    ),
    Problem.UNREADABLE_SCOPE: _Wording(
        spec.INVALID_ATTRIBUTE, "the export cannot parse the type that is the scope of {name}."
    ),
    Problem.AMBIGUOUS_LIST: _Wording(
        spec.INVALID_ATTRIBUTE, "the export cannot parse {name}, where a field follows a list."
    ),
    Problem.EMPTY_VECTOR: _Wording(
        spec.INVALID_ATTRIBUTE, "the export fails on {name}, a vector that has lost its length."
    ),
    Problem.TYPE_COPIES: _Wording(
        spec.TYPE_COPIES, "the import makes {figure} copies of {name}{cycle}."
    ),
    Problem.WRONG_VERSION: _Wording(
        spec.DEBUG_INFO_STRIPPED,
        "LLVM strips the debug info, whose version is missing or not 3.",
        "Debug Info Version",
    ),
    Problem.INVALID_DEBUG_INFO: _Wording(
        spec.DEBUG_INFO_STRIPPED,
        "LLVM strips the debug info, since a field of {name} holds the wrong kind of node.",
    ),
}
_WRONG_VALUES = _Wording(
    spec.WRONG_VALUES,
    "a debugger will show wrong values: `{field}` is lost on {figure} of the {kind}s{example}.",
    "{kind} {field}",
)
_DROPPED_RECORDS = _Wording(
    spec.DROPPED_RECORDS,
    "debug records before an intrinsic are dropped, {figure} in all{example}.",
    "records before an intrinsic",
)
_NEWER_PRODUCER = _Wording(spec.NEWER_PRODUCER, "the module was written by {name}.")


def findings(result: Forecast, module_ids: Array) -> Iterator[Rows]:
    """`module_ids` has one for each module of the forecast."""
    profile = result.book.profile.name
    for wording, modules, columns in (
        *_culprits(result),
        *_losses(result),
        *_newer_producers(result),
    ):
        count = len(modules)
        yield FINDINGS.rows(
            module_id=module_ids[modules],
            code=pa.repeat(wording.code.code, count),
            severity=labels(np.full(count, SEVERITIES.index(wording.code.severity)), SEVERITIES),
            subject=_fill(wording.subject, columns, count),
            message=_fill(f"MLIR {profile}: {wording.message}", columns, count),
            file=columns.get("file", pa.nulls(count, TEXT)),
            line=columns.get("line", pa.nulls(count)),
        )


_Group = tuple[_Wording, Array, Mapping[str, pa.Array]]


def _culprits(result: Forecast) -> Iterator[_Group]:
    culprits = result.replay.reach.ledger.culprits.array
    for problem in np.unique(culprits["problem"]):
        rows = culprits[culprits["problem"] == problem]
        kind = labels(rows["kind"], KIND_NAMES).cast(TEXT)
        name = pc.coalesce(result.text(rows["name"]), _join("an unnamed ", kind))
        columns = {
            "name": pc.coalesce(_join(result.text(rows["owner"]), "::", name), name),
            "kind": kind,
            "figure": pa.array(rows["figure"]),
            "cycle": _aside("", result.cycles.take(nullable(rows["cycle"]))),
            "file": result.text(rows["file"]),
            "line": known_lines(rows["line"]),
        }
        yield _WORDINGS[problem], rows["module"], columns


def _losses(result: Forecast) -> Iterator[_Group]:
    book, entries = result.book, result.entries
    for wording, chosen in (
        (_WRONG_VALUES, book.effects[entries["loss"]] == spec.Effect.WRONG_VALUES),
        (_DROPPED_RECORDS, entries["loss"] == Lost.BEFORE_INTRINSIC),
    ):
        if len(rows := entries[chosen]):
            columns = {
                "kind": book.kinds.take(rows["loss"]).cast(TEXT),
                "field": book.fields.take(rows["loss"]),
                "figure": pa.array(rows["count"]),
                "example": _aside("such as ", result.text(rows["example"])),
            }
            yield wording, rows["module"], columns


def _newer_producers(result: Forecast) -> Iterator[_Group]:
    producers = result.text(result.replay.reach.batch.modules.array["producer"][result.modules])
    release = int(result.book.profile.name)
    newer = [name for name in producers.unique().to_pylist() if _release_of(name) > release]
    if newer:
        modules = np.flatnonzero(pc.is_in(producers, pa.array(newer)))
        yield _NEWER_PRODUCER, modules, {"name": producers.take(modules)}


def _release_of(producer: str | None) -> int:
    found = re.match(r"LLVM([0-9]{1,4})\.", producer or "")
    return int(found[1]) if found else 0


def known_lines(lines: Array) -> pa.Array:
    """Line 0 stands for none."""
    return nullable(np.where(lines == 0, -1, lines))


def _fill(template: str, columns: Mapping[str, pa.Array], count: int) -> pa.Array:
    parts = [pa.repeat("", count)]
    for literal, name, _, _ in string.Formatter().parse(template):
        parts += [literal, columns[name].cast(TEXT) if name else ""]
    return _join(*parts)


def _aside(lead: str, text: pa.Array) -> pa.Array:
    """The text in parentheses, or nothing where there is none."""
    return pc.if_else(pc.equal(text, ""), "", _join(f" ({lead}", text, ")")).fill_null("")


def _join(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")

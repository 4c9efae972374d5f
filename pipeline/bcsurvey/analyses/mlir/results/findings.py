"""Words a forecast's problems. Some are in most modules, so they are built as columns."""

import functools
import string
from collections.abc import Callable, Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bcsurvey.analyses.mlir.checks.loading import OVERLOAD
from bcsurvey.analyses.mlir.forecast import KIND_NAMES, Array, Forecast
from bcsurvey.analyses.mlir.results.wordings import DROPPED_RECORDS, WORDINGS, WRONG_VALUES, Wording
from bcsurvey.analyses.mlir.rules.losses import Lost
from bcsurvey.analyses.mlir.rules.problems import Effect, Failure, Problem, Stage
from bcsurvey.analyses.shared import FINDINGS
from bcsurvey.schema import SEVERITIES, TEXT, Rows, labels, nullable

_Columns = Mapping[str, Callable[[], pa.Array]]
"""Each is made only if a wording has it."""

_Group = tuple[Wording, Failure | None, Array, _Columns]


def findings(result: Forecast, module_ids: Array) -> Iterator[Rows]:
    """`module_ids` has one for each module of the forecast."""
    profile = result.book.profile.name
    for wording, failure, modules, columns in (*_culprits(result), *_losses(result)):
        count, columns = len(modules), {name: functools.cache(f) for name, f in columns.items()}
        severity = max(SEVERITIES.index(wording.code.severity), failure is None)
        message = f"MLIR {profile}: {_lead(failure)}{wording.text}. {wording.cure}".rstrip()
        yield FINDINGS.rows(
            module_id=module_ids[modules],
            code=pa.repeat(wording.code.code, count),
            severity=labels(np.full(count, severity), SEVERITIES),
            subject=_fill(wording.subject, columns, count),
            message=_fill(message, columns, count),
            file=columns["file"]() if "file" in columns else pa.nulls(count, TEXT),
            line=columns["line"]() if "line" in columns else pa.nulls(count),
        )


def _lead(failure: Failure | None) -> str:
    if failure is None or failure.stage == Stage.BUDGET:
        return ""
    if failure.error is None:
        return f"the {failure.step} crashes on "
    return f"the {failure.step} fails{f' with `{failure.error}`' if failure.error else ''} on "


def _culprits(result: Forecast) -> Iterator[_Group]:
    culprits = result.culprits[~result.culprits["is_repeat"]]
    for problem in map(Problem, np.unique(culprits["problem"])):
        rows = culprits[culprits["problem"] == problem]
        failure = result.book.profile.failures.get(problem)
        yield WORDINGS[problem], failure, rows["module"], _culprit_columns(result, rows)


def _culprit_columns(result: Forecast, rows: Array) -> _Columns:
    def kind() -> pa.Array:
        return labels(rows["kind"], KIND_NAMES).cast(TEXT).fill_null("symbol")

    def name() -> pa.Array:
        own = result.text(rows["name"])
        if own.null_count:
            own = pc.coalesce(own, _join("an unnamed ", kind()))
        return pc.coalesce(_join(result.text(rows["owner"]), "::", own), own)

    def others() -> pa.Array:
        more = nullable(np.where(rows["figure"] > 1, rows["figure"] - 1, -1)).cast(TEXT)
        return _join(" (and ", more, " more)").fill_null("")

    return {
        "name": name,
        "kind": kind,
        "others": others,
        "figure": lambda: pa.array(rows["figure"]),
        "cycle": lambda: _aside("", result.cycles.take(nullable(rows["cycle"]))),
        "detail": lambda: result.text(rows["detail"]).fill_null(""),
        "intrinsic": lambda: pc.replace_substring_regex(result.text(rows["detail"]), OVERLOAD, ""),
        "file": lambda: result.text(rows["file"]),
        "line": lambda: known_lines(rows["line"]),
    }


def _losses(result: Forecast) -> Iterator[_Group]:
    entries = result.entries
    for wording, chosen in (
        (WRONG_VALUES, result.book.effects[entries["loss"]] == Effect.WRONG_VALUES),
        (DROPPED_RECORDS, entries["loss"] == Lost.BEFORE_INTRINSIC),
    ):
        if len(rows := entries[chosen]):
            yield wording, None, rows["module"], _loss_columns(result, rows)


def _loss_columns(result: Forecast, rows: Array) -> _Columns:
    return {
        "kind": lambda: result.book.kinds.take(rows["loss"]),
        "field": lambda: result.book.fields.take(rows["loss"]),
        "figure": lambda: pa.array(rows["count"]),
        "example": lambda: _aside("such as ", result.text(rows["example"])),
    }


def known_lines(lines: Array) -> pa.Array:
    """Line 0 stands for none."""
    return nullable(np.where(lines == 0, -1, lines))


def _fill(template: str, columns: _Columns, count: int) -> pa.Array:
    parts = [pa.repeat("", count)]
    for literal, name, _, _ in string.Formatter().parse(template):
        parts += [literal, columns[name]().cast(TEXT)] if name else [literal]
    return _join(*parts)


def _aside(lead: str, text: pa.Array) -> pa.Array:
    """The text in parentheses, or nothing where there is none."""
    return pc.if_else(pc.equal(text, ""), "", _join(f" ({lead}", text, ")")).fill_null("")


def _join(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")

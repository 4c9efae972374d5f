"""Sets aside the findings and failed inputs that the configuration accepts."""

from collections.abc import Sequence
from datetime import UTC, date, datetime

import polars as pl

from bcsurvey.analyses.registry import FINDING_CODES
from bcsurvey.errors import SurveyError
from bcsurvey.queries.columns import COUNTED_ID
from bcsurvey.queries.view import View
from bcsurvey.settings.check import Suppression
from bcsurvey.sources.globs import matches
from bcsurvey.store.run import Run

FAILED_INPUT = "failed-input"
"""Stands for a row of `failures`, whose own code is then the subject."""

_SCHEMA = pl.Schema(
    dict.fromkeys(("code", "subject", "module", "reason", "until"), pl.String)
    | {"expired": pl.Boolean, "matches": pl.Int64}
)


class Suppressor:
    """A run's tables, without what is suppressed."""

    def __init__(self, run: Run, rules: Sequence[Suppression]) -> None:
        for rule in rules:
            if rule.code not in (*FINDING_CODES, FAILED_INPUT):
                raise SurveyError(f"[[check.suppress]]: there is no finding code `{rule.code}`")
        self._run = run
        self._rules = rules
        self._today = datetime.now(UTC).date()
        self._conditions = [self._condition(rule) for rule in rules]

    def table(self, name: str) -> pl.LazyFrame:
        conditions = [
            condition
            for rule, condition in zip(self._rules, self._conditions, strict=True)
            if _table_of(rule) == name and not _has_expired(rule, self._today)
        ]
        rows = self._run.table(name)
        return rows.remove(pl.any_horizontal(conditions)) if conditions else rows

    def usage(self) -> pl.DataFrame:
        """Each rule, with whether it has `expired` and how many rows it `matches`."""
        view = View(self._run.table, self._run.config, self._run.analyses)
        counts = pl.collect_all(
            view.table(_table_of(rule)).filter(condition).select(pl.len())
            for rule, condition in zip(self._rules, self._conditions, strict=True)
        )
        rows = [
            (
                *(rule.code, rule.subject, rule.module, rule.reason),
                rule.until and rule.until.isoformat(),
                _has_expired(rule, self._today),
                count.item(),
            )
            for rule, count in zip(self._rules, counts, strict=True)
        ]
        return pl.DataFrame(rows, _SCHEMA, orient="row")

    def _condition(self, rule: Suppression) -> pl.Expr:
        is_in_module = matches(pl.col("key"), [rule.module])
        if rule.code == FAILED_INPUT:
            return is_in_module & matches(pl.col("code"), [rule.subject])
        condition = pl.col("code") == rule.code
        if rule.subject != "*":
            condition &= matches(pl.col("subject"), [rule.subject])
        if rule.module != "*":
            places = self._run.table("modules").filter(is_in_module)
            counted = places.select(COUNTED_ID).collect().to_series()
            condition &= pl.col("module_id").is_in(counted.implode())
        return condition


def _table_of(rule: Suppression) -> str:
    return "failures" if rule.code == FAILED_INPUT else "findings"


def _has_expired(rule: Suppression, today: date) -> bool:
    return rule.until is not None and rule.until < today

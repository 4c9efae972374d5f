"""What a migration costs people, and what they should fix first. Both come from `findings`."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator

import polars as pl

from bcsurvey.analyses.cost.spec import MIGRATION_OF, CostSettings
from bcsurvey.analyses.registry import FINDING_CODES
from bcsurvey.queries.folds import Tables
from bcsurvey.schema import SEVERITIES

_Groups = Counter[tuple[int, ...]]
"""How many modules have each set of causes."""

ASSUMPTION = (
    "The hours are assumptions, not measurements: distinct root causes times the weights under"
    " [cost] in the configuration. What `bcsurvey fix --for GOAL` removes takes none."
)
ANY_SUBJECT = "(all)"
"""The subject of a root cause whose findings one flag cures, whatever they are about."""

_CAUSE = ("migration", "code", "subject")
_CODE = pl.col("code")
_FIXES = {code: ", ".join(FINDING_CODES[code].fixed_by) or None for code in MIGRATION_OF}

_PLAN = pl.Schema(
    {"migration": pl.String, "step": pl.Int64, "code": pl.String, "subject": pl.String}
    | dict.fromkeys(("modules", "unblocked", "unblocked_total", "blocked"), pl.Int64)
    | {"fix_for": pl.String}
)


def human_cost(tables: Tables, settings: CostSettings) -> pl.DataFrame:
    """For each finding code, its distinct root causes times the hours assumed for one."""
    is_weighed = _CODE.is_in(list(settings.assumed_hours))
    needs_work = pl.col("blocks") | (pl.col("severity") == "warning") | is_weighed
    by_severity = (
        pl.when(pl.col("fix_for").is_not_null())
        .then(0.0)
        .when("blocks")
        .then(settings.assumed_blocker_hours)
        .otherwise(settings.assumed_warning_hours)
    )
    return (
        _root_causes(tables, needs_work)
        .group_by("migration", "code", "blocks", "fix_for")
        .agg(
            causes=pl.col("subject").n_unique().cast(pl.Int64),
            modules=pl.col("module_id").n_unique().cast(pl.Int64),
        )
        .collect()
        .with_columns(
            hours_each=_CODE.replace_strict(
                settings.assumed_hours, default=by_severity, return_dtype=pl.Float64
            )
        )
        .select(
            pl.exclude("fix_for"), hours=pl.col("causes") * pl.col("hours_each"), fix_for="fix_for"
        )
        .sort("migration", "hours", "code", "blocks", descending=[False, True, False, True])
    )


def ranked_plan(tables: Tables, steps: int = 20) -> pl.DataFrame:
    """The first `steps` fixes of each migration. A module is unblocked once all of its are made."""
    blockers = _root_causes(tables, pl.col("blocks"))
    causes = blockers.select(_CAUSE).unique().sort(_CAUSE).with_row_index("cause").collect()
    if causes.is_empty():
        return _PLAN.to_frame()
    # Modules with the same causes are planned as one, so that each step is cheap in any corpus.
    groups = (
        blockers.join(causes.lazy(), on=_CAUSE, nulls_equal=True)
        .group_by("migration", "module_id")
        .agg(pl.col("cause").unique().sort())
        .group_by("migration", "cause")
        .len()
        .collect()
    )
    by_migration: defaultdict[str, _Groups] = defaultdict(Counter)
    for migration, own, modules in groups.iter_rows():
        by_migration[migration][tuple(own)] = modules
    rows = []
    for migration, left in sorted(by_migration.items()):
        blocked = before = left.total()
        for step, (cause, modules) in enumerate(itertools.islice(_fix_in_turn(left), steps), 1):
            _, _, code, subject = causes.row(cause)
            after = left.total()
            figures = modules, before - after, blocked - after, blocked
            rows.append((migration, step, code, subject, *figures, _FIXES[code]))
            before = after
    return pl.DataFrame(rows, _PLAN, orient="row")


def _root_causes(tables: Tables, chosen: pl.Expr) -> pl.LazyFrame:
    findings = tables("findings").select("module_id", "code", "severity", "subject")
    subject = pl.when("has_one_cure").then(pl.lit(ANY_SUBJECT)).otherwise("subject")
    kinds = _kinds().filter(chosen).lazy()
    return findings.join(kinds, on=("code", "severity")).with_columns(subject=subject)


@functools.cache
def _kinds() -> pl.DataFrame:
    """A cure is for a code at its full severity. A milder finding of it has another cause."""
    return pl.DataFrame(
        {
            "code": kind.code,
            "severity": severity,
            "migration": MIGRATION_OF[kind.code],
            "blocks": kind.blocks or severity == "error",
            "has_one_cure": kind.has_one_cure and severity == kind.severity,
            "fix_for": _FIXES[kind.code] if severity == kind.severity else None,
        }
        for kind in map(FINDING_CODES.__getitem__, MIGRATION_OF)
        for severity in SEVERITIES
    )


def _fix_in_turn(groups: _Groups) -> Iterator[tuple[int, int]]:
    """Takes each cause out of `groups`, and gives it with the number of modules that had it.

    Next come the causes of the group that gains most for each fix. Looking at one cause at a time
    would never find the two that together block half the corpus.
    """
    counts: Counter[int] = Counter()
    for causes, modules in groups.items():
        for cause in causes:
            counts[cause] += modules
    while groups:
        best = min(groups, key=lambda causes: (-groups[causes] / len(causes), len(causes), causes))
        for cause in sorted(best, key=counts.__getitem__, reverse=True):
            for causes in [causes for causes in groups if cause in causes]:
                modules = groups.pop(causes)
                if others := tuple(other for other in causes if other != cause):
                    groups[others] += modules
            yield cause, counts[cause]

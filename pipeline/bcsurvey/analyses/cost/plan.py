"""What a migration costs people, and what they should fix first. Both come from `findings`."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator

import polars as pl

from bcsurvey.analyses.cost.spec import MIGRATION_OF, CostSettings
from bcsurvey.analyses.registry import FINDING_CODES
from bcsurvey.queries.folds import Tables

_Groups = Counter[tuple[int, ...]]
"""How many modules have each set of causes."""

ASSUMPTION = (
    "The hours are assumptions, not measurements: distinct root causes times the weights under"
    " [cost] in the configuration. What `bcsurvey fix --for GOAL` removes takes none."
)
ANY_SUBJECT = "(all)"
"""The subject of a root cause whose findings one flag cures, whatever they are about."""

_KINDS = {code: FINDING_CODES[code] for code in MIGRATION_OF}
_CAUSE = ("migration", "code", "subject")
_CODE = pl.col("code")
_SEVERITY = pl.col("severity")
_BLOCKS = (_SEVERITY == "error") | _CODE.is_in([c for c, kind in _KINDS.items() if kind.blocks])
# A cure is for a code at its full severity. A milder finding of it has another cause.
_IS_FULL = (
    _CODE.replace_strict({c: k.severity for c, k in _KINDS.items()}, default=None) == _SEVERITY
)
_IS_CURED_BY_ONE_FLAG = _IS_FULL & _CODE.is_in([c for c, k in _KINDS.items() if k.has_one_cure])
_FIX = _CODE.replace_strict(
    {code: ", ".join(kind.fixed_by) for code, kind in _KINDS.items() if kind.fixed_by},
    default=None,
    return_dtype=pl.String,
).alias("fix_for")

_PLAN = pl.Schema(
    {"migration": pl.String, "step": pl.Int64, "code": pl.String, "subject": pl.String}
    | dict.fromkeys(("modules", "unblocked", "unblocked_total", "blocked"), pl.Int64)
)


def human_cost(tables: Tables, settings: CostSettings) -> pl.DataFrame:
    """For each finding code, its distinct root causes times the hours assumed for one."""
    needs_work = _BLOCKS | (_SEVERITY == "warning") | _CODE.is_in(list(settings.assumed_hours))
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
        .with_columns(
            hours_each=_CODE.replace_strict(
                settings.assumed_hours, default=by_severity, return_dtype=pl.Float64
            )
        )
        .select(
            pl.exclude("fix_for"), hours=pl.col("causes") * pl.col("hours_each"), fix_for="fix_for"
        )
        .sort("migration", "hours", "code", "blocks", descending=[False, True, False, True])
        .collect()
    )


def ranked_plan(tables: Tables, steps: int = 20) -> pl.DataFrame:
    """The first `steps` fixes of each migration. A module is unblocked once all of its are made."""
    blockers = _root_causes(tables, _BLOCKS)
    causes = blockers.select(_CAUSE).unique().sort(_CAUSE).with_row_index("cause").collect()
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
            rows.append((migration, step, code, subject, *figures))
            before = after
    return pl.DataFrame(rows, _PLAN, orient="row").with_columns(_FIX)


def _root_causes(tables: Tables, chosen: pl.Expr) -> pl.LazyFrame:
    return (
        tables("findings")
        .filter(_CODE.is_in(list(MIGRATION_OF)), chosen)
        .select(
            "module_id",
            "code",
            migration=_CODE.replace_strict(MIGRATION_OF, default=None),
            subject=pl.when(_IS_CURED_BY_ONE_FLAG).then(pl.lit(ANY_SUBJECT)).otherwise("subject"),
            blocks=_BLOCKS,
            fix_for=pl.when(_IS_FULL).then(_FIX),
        )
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

"""The forecast after each remedy, for the modules that it applies to."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bcsurvey.analyses.mlir.forecast import (
    REFUSED_TBAA,
    Array,
    Forecast,
    forecast,
    problem_set,
    verdicts,
)
from bcsurvey.analyses.mlir.results.ledger import Problem
from bcsurvey.analyses.mlir.rules.losses import Lost
from bcsurvey.analyses.mlir.rules.profiles import Profile
from bcsurvey.analyses.mlir.spec import MlirSettings

REMEDIES = ("convert-tbaa", "dwarf-4", "convert-records", "drop-members")

_SIZE_AWARE = problem_set(Problem.SIZE_AWARE_TBAA)
_STATIC_MEMBER = problem_set(Problem.STATIC_MEMBER)
_ASSIGNMENTS = problem_set(Problem.ASSIGNMENT_TRACKING)
_FROM_MEMBERS = problem_set(
    Problem.OVER_BUDGET, Problem.TYPE_COPIES, Problem.TOO_DEEP, Problem.UNRESOLVED_CYCLE
)


class After(NamedTuple):
    """Columns of `mlir_remedies`. A negative count is not known."""

    module: Array
    remedy: Array
    verdict: Array
    exact: Array
    attributes: Array
    steps: Array
    dropped_records: Array


def after_remedies(before: Forecast, settings: MlirSettings) -> After:
    parts = zip(*_each_remedy(before, settings), strict=True)
    return After(*map(np.concatenate, parts))


def _each_remedy(before: Forecast, settings: MlirSettings) -> Iterator[After]:
    problems, unknown = before.problems, np.full(len(before.modules), -1)
    as_now = _unchanged(before)
    uncounted = as_now._replace(attributes=unknown, steps=unknown)

    converted = verdicts(problems & ~REFUSED_TBAA, before.losses)
    yield _where(problems & _SIZE_AWARE != 0, "convert-tbaa", as_now._replace(verdict=converted))

    recompiled = verdicts(problems & ~_STATIC_MEMBER, before.losses)
    yield _where(problems & _STATIC_MEMBER != 0, "dwarf-4", uncounted._replace(verdict=recompiled))

    saved = before.lost(before.entries["loss"] == Lost.BEFORE_INTRINSIC)
    refused = (before.lost(before.entries["loss"] == Lost.ASSIGNMENT) > 0) * _ASSIGNMENTS
    as_intrinsics = uncounted._replace(
        verdict=verdicts(problems | refused, before.losses - saved),
        dropped_records=before.dropped_records - saved,
    )
    yield _where(saved > 0, "convert-records", as_intrinsics)

    chosen = before.modules[problems & _FROM_MEMBERS != 0]
    if len(chosen) and not before.book.profile.is_lossless:
        profile = without_members(before.book.profile)
        after = forecast(before.replay.reach.batch, chosen, profile, settings)
        yield _where(chosen >= 0, "drop-members", _unchanged(after))


@functools.cache
def without_members(profile: Profile) -> Profile:
    return replace(profile, drops_members=True)


def _unchanged(result: Forecast) -> After:
    return After(
        module=result.modules,
        remedy=np.zeros(len(result.modules), np.int8),
        verdict=result.verdicts,
        exact=result.exact,
        attributes=result.attributes,
        steps=result.totals["steps"],
        dropped_records=result.dropped_records,
    )


def _where(applies: Array, remedy: str, after: After) -> After:
    named = after._replace(remedy=after.remedy + REMEDIES.index(remedy))
    return After(*(column[applies] for column in named))

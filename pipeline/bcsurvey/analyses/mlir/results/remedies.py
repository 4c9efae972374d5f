"""The forecast after each remedy, for the modules that it applies to."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bcsurvey.analyses.mlir.forecast import Array, Forecast, forecast
from bcsurvey.analyses.mlir.rules.losses import Lost
from bcsurvey.analyses.mlir.rules.problems import Problem
from bcsurvey.analyses.mlir.rules.profiles import Profile
from bcsurvey.analyses.mlir.spec import MlirSettings, Verdict

_CURES = {
    "convert-tbaa": (Problem.SIZE_AWARE_TBAA,),
    "dwarf-4": (Problem.STATIC_MEMBER,),
    "lower-switch": (Problem.WIDE_SWITCH, Problem.MERGED_CASES),
    "name-anon-globals": (
        Problem.NAMELESS_SYMBOL,
        Problem.NAMELESS_SYMBOLS,
        Problem.NAMELESS_ADDRESS,
    ),
}
"""The remedies that end some problems and change nothing else of the verdict."""

REMEDIES = (*_CURES, "convert-records", "drop-members")

_FROM_MEMBERS = (
    Problem.OVER_BUDGET,
    Problem.TYPE_COPIES,
    Problem.TOO_DEEP,
    Problem.UNRESOLVED_CYCLE,
)
_MAYBE_FROM_MEMBERS = (
    *(Problem.UNBREAKABLE_CYCLE, Problem.MISSING_FIELD, Problem.UNBOUND_SELF_REFERENCE),
    *(Problem.UNREADABLE_SCOPE, Problem.AMBIGUOUS_LIST, Problem.UNKNOWN_ENCODING),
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
    as_now, unknown = _unchanged(before), np.full(len(before.modules), -1)
    uncounted = as_now._replace(attributes=unknown, steps=unknown)

    def cured(remedy: str, problems: Sequence[Problem], chosen: Array) -> Iterator[After]:
        if chosen.any():
            verdicts = before.verdicts_without(problems, before.losses)
            counts = as_now if remedy in ("convert-tbaa", "name-anon-globals") else uncounted
            yield _where(chosen, remedy, counts._replace(verdict=verdicts))

    for remedy, problems in _CURES.items():
        yield from cured(remedy, problems, before.has(problems))

    saved = before.lost(before.entries["loss"] == Lost.BEFORE_INTRINSIC)
    is_refused = before.lost(before.entries["loss"] == Lost.ASSIGNMENT) > 0
    verdicts = before.verdicts_without((), before.losses - saved)
    as_intrinsics = uncounted._replace(
        verdict=np.where(is_refused, Verdict.IMPORT_ERROR, verdicts),
        dropped_records=before.dropped_records - saved,
    )
    yield _where(saved > 0, "convert-records", as_intrinsics)

    if before.book.profile.is_lossless:
        return
    # Most C++ has static members, which go with the other members. That needs no second replay.
    is_sure = before.has(_FROM_MEMBERS)
    is_replayed = is_sure | before.has(_MAYBE_FROM_MEMBERS)
    static = _CURES["dwarf-4"]
    yield from cured("drop-members", static, before.has(static) & ~is_replayed)
    if is_replayed.any():
        profile = without_members(before.book.profile)
        after = forecast(before.subject, before.modules[is_replayed], profile, settings)
        helps = is_sure[is_replayed] | (after.verdicts < before.verdicts[is_replayed])
        yield _where(helps, "drop-members", _unchanged(after))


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

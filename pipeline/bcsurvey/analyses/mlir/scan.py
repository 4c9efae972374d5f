"""The rows of the MLIR forecast for one batch."""

import functools
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bcsurvey.analyses.context import Context
from bcsurvey.analyses.mlir import spec
from bcsurvey.analyses.mlir.forecast import (
    IS_DEBUG_KIND,
    KEEPS,
    KIND_NAMES,
    Array,
    Forecast,
    Subject,
    forecast,
)
from bcsurvey.analyses.mlir.results.findings import findings, known_lines
from bcsurvey.analyses.mlir.results.remedies import REMEDIES, After, after_remedies
from bcsurvey.analyses.mlir.rules.problems import Problem
from bcsurvey.analyses.mlir.rules.profiles import PROFILES, Profile
from bcsurvey.analyses.mlir.spec import MlirSettings
from bcsurvey.analyses.shared import COSTS
from bcsurvey.analyses.soundness.scan import soundness_of
from bcsurvey.bitcode.kinds import Kind
from bcsurvey.models.tbaa.build import tbaa_model
from bcsurvey.schema import LABEL, TEXT, Rows, labels, nullable

__all__ = ["KEEPS", "analyse"]

_MEASURES = {
    "attributes": "attributes",
    "steps": "steps",
    "depth": "frames",
    "exported_composites": "nodes",
}
"""The columns of `mlir` that are also costs, with their units."""

_PROBLEM_LABELS = tuple(problem.label for problem in Problem)


def analyse(context: Context) -> Iterator[Rows]:
    settings, ids = context.config.of(MlirSettings), context.module_ids
    subject = Subject(context.batch, context.shared(tbaa_model), context.shared(soundness_of))
    for name in dict.fromkeys(settings.profiles):
        result = forecast(subject, np.arange(len(ids)), PROFILES[name], settings)
        summary = _summary(result, ids)
        yield summary
        yield _costs(result, ids, summary.data)
        yield _kinds(result, ids)
        yield _losses(result, ids)
        yield _copies(result, ids)
        yield _remedies(result, ids, after_remedies(result, settings))
        if not result.book.profile.is_lossless:  # Nobody can run it, so it blocks nobody.
            yield from findings(result, ids)
        yield _blockers(result, ids)


def _keys(result: Forecast, ids: Array) -> dict[str, Array | pa.Array]:
    return {"module_id": ids, "profile": _constant(result.book.profile.name, len(ids))}


def _constant(label: str, count: int) -> pa.Array:
    return labels(np.zeros(count, np.int8), [label])


def _summary(result: Forecast, ids: Array) -> Rows:
    totals, kinds = result.totals, result.kinds
    composites = kinds[:, Kind.COMPOSITE_TYPE]
    reached, exported = (
        kinds[name][:, IS_DEBUG_KIND].sum(axis=1) for name in ("reached_nodes", "exported_nodes")
    )
    return spec.MLIR.rows(
        **_keys(result, ids),
        verdict=labels(result.verdicts, spec.VERDICTS),
        exact=result.exact,
        composites=composites["attributes"],
        subprograms=kinds[:, Kind.SUBPROGRAM]["attributes"],
        recursive_definitions=totals["recursive_definitions"],
        self_references=totals["self_references"],
        attributes=result.attributes,
        references=totals["references"],
        string_bytes=totals["string_bytes"],
        steps=totals["steps"],
        depth=totals["depth"],
        input_nodes=totals["debug_nodes"],
        reached_nodes=reached,
        exported_nodes=_where(result.exact, exported),
        exported_composites=_where(result.exact, composites["exported_nodes"]),
        dropped_records=result.dropped_records,
        losses=result.losses,
    )


def _where(is_known: Array, counts: Array) -> pa.Array:
    return nullable(np.where(is_known, counts, -1))


def _costs(result: Forecast, ids: Array, summary: pa.Table) -> Rows:
    measures = np.repeat(np.arange(len(_MEASURES)), len(ids))
    count = len(measures)
    return COSTS.rows(
        module_id=np.tile(ids, len(_MEASURES)),
        migration=_constant(f"mlir-{result.book.profile.name}", count),
        measure=labels(measures, _MEASURES),
        value=pa.concat_arrays([summary[name].chunk(0) for name in _MEASURES]),
        low=pa.nulls(count),
        high=pa.nulls(count),
        unit=labels(measures, _MEASURES.values()),
        basis=labels(np.tile(result.exact, len(_MEASURES)), ("lower-bound", "exact")),
    )


def _kinds(result: Forecast, ids: Array) -> Rows:
    counts = result.kinds
    is_met = ((counts["input_nodes"] != 0) & IS_DEBUG_KIND) | (counts["attributes"] != 0)
    places = np.flatnonzero(is_met)
    rows, (modules, kinds) = counts.take(places), np.divmod(places, len(KIND_NAMES))
    is_debug = IS_DEBUG_KIND[kinds]
    return spec.MLIR_KINDS.rows(
        **_keys(result, ids[modules]),
        kind=labels(kinds, KIND_NAMES),
        input_nodes=_where(is_debug, rows["input_nodes"]),
        reached_nodes=_where(is_debug, rows["reached_nodes"]),
        attributes=rows["attributes"],
        exported_nodes=_where(is_debug & result.exact[modules], rows["exported_nodes"]),
    )


def _losses(result: Forecast, ids: Array) -> Rows:
    book, entries = result.book, result.entries
    effects = book.effects[entries["loss"]]
    ranked = np.lexsort((-entries["count"], effects, entries["module"]))
    rows = entries.take(ranked)
    return spec.MLIR_LOSSES.rows(
        **_keys(result, ids[rows["module"]]),
        effect=labels(effects[ranked], spec.EFFECTS),
        kind=book.kinds.take(rows["loss"]),
        field=pc.coalesce(book.fields.take(rows["loss"]), result.text(rows["name"])),
        count=rows["count"],
    )


def _copies(result: Forecast, ids: Array) -> Rows:
    rows = result.replay.blamer.copied.array
    return spec.MLIR_COPIES.rows(
        **_keys(result, ids[rows["module"]]),
        name=result.text(rows["name"]),
        file=result.text(rows["file"]),
        line=known_lines(rows["line"]),
        copies=rows["copies"],
        translations=rows["translations"],
        cycle=result.cycles.take(rows["cycle"]),
    )


def _remedies(result: Forecast, ids: Array, after: After) -> Rows:
    return spec.MLIR_REMEDIES.rows(
        **_keys(result, ids[after.module]),
        remedy=labels(after.remedy, REMEDIES),
        verdict=labels(after.verdict, spec.VERDICTS),
        exact=after.exact,
        attributes=nullable(after.attributes),
        steps=nullable(after.steps),
        dropped_records=after.dropped_records,
    )


def _blockers(result: Forecast, ids: Array) -> Rows:
    rows = result.blockers
    _, firsts = np.unique(rows["module"] * len(Problem) + rows["problem"], return_index=True)
    rows = rows[np.sort(firsts)]
    steps, errors = _failure_columns(result.book.profile)
    return spec.MLIR_BLOCKERS.rows(
        **_keys(result, ids[rows["module"]]),
        blocker=labels(rows["problem"], _PROBLEM_LABELS),
        step=steps.take(rows["problem"]),
        error=errors.take(rows["problem"]),
        is_only=np.bincount(rows["module"])[rows["module"]] == 1,
        is_first=np.diff(rows["module"], prepend=-1) != 0,
    )


@functools.cache
def _failure_columns(profile: Profile) -> tuple[pa.Array, pa.Array]:
    """The step and the error of each Problem."""
    failures = [profile.failures.get(problem) for problem in Problem]
    steps = pa.array([each and each.step for each in failures], LABEL)
    return steps, pa.array([each and (each.error or None) for each in failures], TEXT)

"""The SPIR-V tables, findings and costs of one batch."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from bcsurvey.analyses.context import Context
from bcsurvey.analyses.shared import COSTS, FINDINGS
from bcsurvey.analyses.spirv import spec
from bcsurvey.analyses.spirv.pool import Pool
from bcsurvey.analyses.spirv.problems import OUTCOMES, Problem
from bcsurvey.analyses.spirv.results import Results, survey_batch
from bcsurvey.analyses.spirv.spec import SpirvSettings
from bcsurvey.analyses.spirv.targets import new_lowerer
from bcsurvey.analyses.spirv.usage import Uses
from bcsurvey.analyses.spirv.vocabulary import (
    EXTENSIONS,
    AccessQualifier,
    Need,
    Stage,
    capability_names,
    extension_names,
)
from bcsurvey.bitcode.keep import Keep
from bcsurvey.bitcode.kinds import GlobalKind
from bcsurvey.bitcode.strings import string_column
from bcsurvey.bitcode.type_syntax import type_column
from bcsurvey.kernels import NONE
from bcsurvey.schema import SEVERITIES, TEXT, FindingCode, Rows, labels, nullable

KEEPS = Keep.INSTRUCTIONS | Keep.ATTRIBUTES

Numbers = npt.NDArray[Any]

_LONGEST_TEXT = 200
_FINDING_OF: dict[str | None, FindingCode] = {
    "changed": spec.CHANGED,
    "extension": spec.NEEDS_EXTENSION,
    "invalid": spec.INVALID,
    "fails": spec.FAILS,
}

# By Problem.
_OUTCOMES = np.array([OUTCOMES.index(p.outcome) if p.outcome else NONE for p in Problem])
_KINDS = [_FINDING_OF.get(problem.outcome, spec.UNKNOWN) for problem in Problem]
_CODES = pa.array([kind.code for kind in _KINDS])
_SEVERITIES = np.array([SEVERITIES.index(kind.severity) for kind in _KINDS])
_SEVERITIES[Problem.EMPTY_ARRAY_REPLACED] = SEVERITIES.index("note")  # Nearly always harmless.
_LABELS = [problem.label for problem in Problem]
_ADVICE = pa.array([problem.advice for problem in Problem])


def analyse(context: Context) -> Iterator[Rows]:
    results = _survey(context)
    texts = type_column(context.batch, results.types.array["type"], _LONGEST_TEXT)
    yield _module_rows(context, results)
    yield _type_rows(context, results, texts)
    yield _user_rows(context, results)
    yield _instruction_rows(context, results)
    yield _finding_rows(context, results, texts)
    if results.uses.plain.target.enabled & Need.SPV_ALTERA_arbitrary_precision_integers:
        yield _capability_risk_rows(context, results)
    yield _cost_rows(context, results)


def _survey(context: Context) -> Results:
    batch, settings, pool = context.batch, context.config.of(SpirvSettings), Pool()
    plain, legalized = (
        new_lowerer(
            batch, settings, pool, stage=Stage.AFTER_SELECTION, access=AccessQualifier.ReadWrite
        )
        for _ in range(2)
    )
    plain.omits_valid_functions = legalized.replaces_arrays = True
    results = Results(uses=Uses(batch=batch, plain=plain, legalized=legalized))
    survey_batch(results)
    return results


def _module_rows(context: Context, results: Results) -> Rows:
    modules = results.modules.array
    return spec.SPIRV_MODULES.rows(
        module_id=context.module_ids,
        environment=labels(np.zeros(len(modules)), [context.config.of(SpirvSettings).environment]),
        outcome=labels(_OUTCOMES[modules["problem"]], OUTCOMES),
        capabilities=_need_column(modules["needs"], capability_names),
        extensions=_need_column(modules["needs"], extension_names),
        missing_extensions=_need_column(_missing_extensions(results), extension_names),
        types=modules["types"],
        stage_dependent_types=modules["stage_dependent_types"],
        blocked_functions=modules["blocked_functions"],
    )


def _type_rows(context: Context, results: Results, texts: pa.Array) -> Rows:
    batch, types = context.batch, results.types.array
    modules, problems = types["module"], types["problem"].astype(np.int8)
    steps = pc.replace_substring(pa.array(results.paths.array).cast(TEXT), str(NONE), "..")
    paths = pc.binary_join(_lists(steps, types["path_end"]), ".")
    return spec.SPIRV_TYPES.rows(
        module_id=context.module_ids.take(modules),
        type_id=types["type_id"],
        name=string_column(batch, types["name"]),
        text=texts,
        outcome=labels(_OUTCOMES.take(problems), OUTCOMES),
        problem=labels(problems - 1, _LABELS[1:]),
        culprit_id=nullable(types["culprit_id"]),
        path=pc.if_else(problems != Problem.NONE, paths, None),
        blamed_id=nullable(types["blamed_id"]),
        capabilities=_need_column(types["needs"], capability_names),
        extensions=_need_column(types["needs"], extension_names),
        depends_on_stage=types["depends_on_stage"],
        arrays_replaced=types["arrays_replaced"],
        result_id=nullable(types["result"]),
        match_class=nullable(types["match_class"]),
        parts=_lists(results.parts.array, types["parts_end"]),
    )


def _user_rows(context: Context, results: Results) -> Rows:
    batch, users = context.batch, results.users.array
    return spec.SPIRV_USERS.rows(
        module_id=context.module_ids.take(users["module"]),
        name=string_column(batch, users["name"]),
        kind=labels(users["kind"], [kind.name.lower() for kind in GlobalKind]),
        type_ids=_lists(results.uses.listed.array, users["listed_end"]),
    )


def _instruction_rows(context: Context, results: Results) -> Rows:
    offsets = _offsets(results.modules.array["packed_end"])
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(results.packed.array)]
    packed = pa.Array.from_buffers(pa.binary(), len(context.module_ids), buffers)
    return spec.SPIRV_INSTRUCTIONS.rows(module_id=context.module_ids, packed=packed)


def _finding_rows(context: Context, results: Results, texts: pa.Array) -> Rows:
    causes = results.causes.array
    problems = np.ascontiguousarray(causes["problem"])
    texts, users = texts.take(causes["row"]), string_column(context.batch, causes["user"])
    uses = pc.binary_join_element_wise(texts, users, ", in ", null_handling="skip")
    extensions = _need_column(causes["extension"], extension_names)
    return FINDINGS.rows(
        module_id=context.module_ids.take(_modules_of_causes(results)),
        code=_CODES.take(problems),
        severity=labels(_SEVERITIES.take(problems), SEVERITIES),
        subject=pc.if_else(causes["extension"] != 0, extensions, texts),
        message=pc.binary_join_element_wise(uses, _ADVICE.take(problems), ": "),
        file=string_column(context.batch, causes["file"]),
        line=nullable(causes["line"]),
    )


def _capability_risk_rows(context: Context, results: Results) -> Rows:
    needs, kind = results.modules.array["needs"], spec.CAPABILITY_AT_RISK
    has_odd_width = needs & int(Need.ArbitraryPrecisionIntegersALTERA) != 0
    module_ids = context.module_ids[has_odd_width & (needs & int(Need.Int8 | Need.Int16) != 0)]
    count = len(module_ids)
    return FINDINGS.rows(
        module_id=module_ids,
        code=pa.repeat(kind.code, count),
        severity=labels(np.full(count, SEVERITIES.index(kind.severity)), SEVERITIES),
        subject=pa.repeat(Need.ArbitraryPrecisionIntegersALTERA.name, count),
        message=pa.repeat("With it, llc may leave out the capabilities Int8 and Int16.", count),
        file=pa.nulls(count),
        line=pa.nulls(count),
    )


def _cost_rows(context: Context, results: Results) -> Rows:
    types, count = results.types.array, len(context.module_ids)
    outcomes = _OUTCOMES.take(types["problem"])

    def types_that(outcome: str) -> Numbers:
        return np.bincount(types["module"][outcomes == OUTCOMES.index(outcome)], minlength=count)

    measures = {
        ("changed_types", "types"): types_that("changed"),
        ("extension_types", "types"): types_that("extension"),
        ("invalid_types", "types"): types_that("invalid"),
        ("failing_types", "types"): types_that("fails"),
        ("root_causes", "findings"): np.bincount(_modules_of_causes(results), minlength=count),
        ("blocked_functions", "functions"): results.modules.array["blocked_functions"],
        ("missing_extensions", "extensions"): np.bitwise_count(_missing_extensions(results)),
    }
    names, units = zip(*measures, strict=True)
    distinct_units, unit_codes = np.unique(units, return_inverse=True)
    # A type that has no rule may belong in any of the counts.
    has_unknown = np.bincount(types["module"][outcomes == NONE], minlength=count) > 0
    rows = count * len(measures)
    return COSTS.rows(
        module_id=context.module_ids.repeat(len(measures)),
        migration=labels(np.zeros(rows), [spec.MIGRATION]),
        measure=labels(np.tile(np.arange(len(measures)), count), names),
        value=np.column_stack(list(measures.values())).ravel().astype(np.float64),
        low=pa.nulls(rows),
        high=pa.nulls(rows),
        unit=labels(np.tile(unit_codes, count), distinct_units.tolist()),
        basis=labels(has_unknown.repeat(len(measures)), ["exact", "lower-bound"]),
    )


def _modules_of_causes(results: Results) -> Numbers:
    return np.asarray(results.types.array["module"][results.causes.array["row"]])


def _missing_extensions(results: Results) -> Numbers:
    enabled = results.uses.plain.target.enabled
    return np.asarray(results.modules.array["needs"] & EXTENSIONS & ~enabled)


def _need_column(needs: Numbers, names: Callable[[int], tuple[str, ...]]) -> pa.Array:
    """Few sets of needs occur, so each is put into words once."""
    encoded = pc.dictionary_encode(np.ascontiguousarray(needs))
    texts = [_joined(names, distinct) for distinct in encoded.dictionary.to_pylist()]
    return pa.array(texts, TEXT).take(encoded.indices)


@functools.lru_cache(maxsize=4096)
def _joined(names: Callable[[int], tuple[str, ...]], needs: int) -> str:
    return " ".join(names(needs))


def _offsets(ends: Numbers) -> Numbers:
    return np.concatenate([np.zeros(1, np.int32), ends])


def _lists(values: Numbers | pa.Array, ends: Numbers) -> pa.Array:
    return pa.ListArray.from_arrays(_offsets(ends), values)

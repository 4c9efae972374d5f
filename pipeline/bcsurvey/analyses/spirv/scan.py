"""The SPIR-V tables, findings and costs of one batch."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from bcsurvey.analyses.context import Context
from bcsurvey.analyses.shared import COSTS, FINDINGS
from bcsurvey.analyses.soundness.scan import soundness_of
from bcsurvey.analyses.spirv import spec
from bcsurvey.analyses.spirv.code.state import Visit
from bcsurvey.analyses.spirv.lowering.pool import Pool
from bcsurvey.analyses.spirv.lowering.targets import new_lowerer
from bcsurvey.analyses.spirv.problems import NAMES_ITS_SYMBOL, OUTCOMES, Problem
from bcsurvey.analyses.spirv.spec import SpirvSettings
from bcsurvey.analyses.spirv.tables.results import survey_batch
from bcsurvey.analyses.spirv.tables.rows import Results
from bcsurvey.analyses.spirv.usage.ledger import Uses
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
from bcsurvey.bitcode.strings import LONGEST_REPEATED, string_column
from bcsurvey.bitcode.type_syntax import type_column
from bcsurvey.kernels import NONE, Vector
from bcsurvey.models.soundness.model import Outcome
from bcsurvey.schema import SEVERITIES, TEXT, FindingCode, Rows, labels, nullable

KEEPS = Keep.OPERANDS | Keep.CONSTANTS | Keep.ATTRIBUTES

Numbers = npt.NDArray[Any]

_LONGEST_TEXT = 200
_FINDINGS_OF: dict[str | None, tuple[FindingCode, FindingCode]] = {  # Of a type, and of code.
    "valid": (spec.UNKNOWN, spec.UNKNOWN),
    None: (spec.UNKNOWN, spec.UNKNOWN),
    "changed": (spec.CHANGED, spec.CODE_DROPPED),
    "extension": (spec.NEEDS_EXTENSION, spec.NEEDS_EXTENSION),
    "invalid": (spec.INVALID, spec.CODE_INVALID),
    "fails": (spec.FAILS, spec.CODE_FAILS),
}

# By Problem.
_OUTCOMES = np.array([OUTCOMES.index(p.outcome) if p.outcome else NONE for p in Problem])
_KINDS = [_FINDINGS_OF[problem.outcome][problem.is_of_code] for problem in Problem]
_KINDS[Problem.PRINTF_AT_RISK] = spec.PRINTF_AT_RISK
_CODES = pa.array([kind.code for kind in _KINDS])
_SEVERITIES = np.array([SEVERITIES.index(kind.severity) for kind in _KINDS])
_SEVERITIES[Problem.EMPTY_ARRAY_REPLACED] = SEVERITIES.index("note")  # Nearly always harmless.
_LABELS = [problem.label for problem in Problem]
_LABEL_TEXTS = pa.array(_LABELS)
_NAMES_ITS_SYMBOL = np.isin(list(Problem), NAMES_ITS_SYMBOL)
_LACKS_EXTENSION = np.array([problem.outcome == "extension" for problem in Problem])
_ADVICE = pa.array([problem.advice for problem in Problem])


def analyse(context: Context) -> Iterator[Rows]:
    results = _survey(context)
    texts = type_column(context.batch, results.types.array["type"], _LONGEST_TEXT)
    yield _module_rows(context, results)
    yield _function_rows(context, results)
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
    uses = Uses(batch=batch, plain=plain, legalized=legalized)
    is_refused = Vector.of(bool, context.shared(soundness_of).outcomes() >= Outcome.REFUSED)
    results = Results(uses=uses, visit=Visit(batch=batch, uses=uses), is_refused=is_refused)
    survey_batch(results)
    return results


def _module_rows(context: Context, results: Results) -> Rows:
    modules = results.modules.array
    return spec.SPIRV_MODULES.rows(
        module_id=context.module_ids,
        environment=labels(np.zeros(len(modules)), [context.config.of(SpirvSettings).environment]),
        outcome=labels(_OUTCOMES[modules["problem"]], OUTCOMES),
        problem=_problem_column(modules["problem"]),
        capabilities=_need_column(modules["needs"] & ~EXTENSIONS),
        extensions=_need_column(modules["needs"] & EXTENSIONS),
        missing_extensions=_need_column(_missing_extensions(results)),
        types=modules["types"],
        stage_dependent_types=modules["stage_dependent_types"],
        blocked_functions=modules["blocked_functions"],
    )


def _function_rows(context: Context, results: Results) -> Rows:
    batch, functions = context.batch, results.functions.array
    return spec.SPIRV_FUNCTIONS.rows(
        module_id=context.module_ids.take(functions["module"]),
        is_kernel=functions["is_kernel"],
        outcome=labels(_OUTCOMES.take(functions["problem"]), OUTCOMES),
        problem=_problem_column(functions["problem"]),
        type_id=nullable(functions["type_id"]),
        line=nullable(functions["line"]),
        outcome_with_callees=labels(_OUTCOMES.take(functions["problem_with_callees"]), OUTCOMES),
        problem_with_callees=_problem_column(functions["problem_with_callees"]),
        blocked_by=string_column(batch, functions["culprit"], LONGEST_REPEATED),
        name=string_column(batch, functions["name"]),
        symbol=string_column(batch, functions["symbol"], LONGEST_REPEATED),
        file=string_column(batch, functions["file"], LONGEST_REPEATED),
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
        problem=_problem_column(problems),
        culprit_id=nullable(types["culprit_id"]),
        path=pc.if_else(problems != Problem.NONE, paths, None),
        blamed_id=nullable(types["blamed_id"]),
        capabilities=_need_column(types["needs"] & ~EXTENSIONS),
        extensions=_need_column(types["needs"] & EXTENSIONS),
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
    batch, causes = context.batch, results.causes.array
    problems = np.ascontiguousarray(causes["problem"])
    texts, symbols = texts.take(nullable(causes["row"])), string_column(batch, causes["symbol"])
    kinds = pc.coalesce(texts, _LABEL_TEXTS.take(problems))
    uses = pc.binary_join_element_wise(
        pc.coalesce(symbols, kinds),
        string_column(batch, causes["user"], LONGEST_REPEATED),
        ", in ",
        null_handling="skip",
    )
    subjects = pc.if_else(_NAMES_ITS_SYMBOL.take(problems), symbols, kinds)
    extensions = _need_column(causes["extension"])
    return FINDINGS.rows(
        module_id=context.module_ids.take(causes["module"]),
        code=_CODES.take(problems),
        severity=labels(_SEVERITIES.take(problems), SEVERITIES),
        subject=pc.if_else(_LACKS_EXTENSION.take(problems), extensions, subjects),
        message=pc.binary_join_element_wise(uses, _ADVICE.take(problems), ": "),
        file=string_column(context.batch, causes["file"], LONGEST_REPEATED),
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
        ("root_causes", "findings"): np.bincount(results.causes.array["module"], minlength=count),
        ("blocked_functions", "functions"): results.modules.array["blocked_functions"],
        ("missing_extensions", "extensions"): np.bitwise_count(_missing_extensions(results)),
    }
    names, units = zip(*measures, strict=True)
    distinct_units, unit_codes = np.unique(units, return_inverse=True)
    # A type that has no rule may belong in any of the counts.
    has_unknown = np.bincount(types["module"][outcomes == NONE], minlength=count) > 0
    has_unknown |= _OUTCOMES.take(results.modules.array["problem"]) == NONE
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


def _problem_column(problems: Numbers) -> pa.Array:
    return labels(problems.astype(np.int8) - 1, _LABELS[1:])


def _missing_extensions(results: Results) -> Numbers:
    enabled = results.uses.plain.target.enabled
    return np.asarray(results.modules.array["needs"] & EXTENSIONS & ~enabled)


def _need_column(needs: Numbers) -> pa.Array:
    """Few sets of needs occur, so each is put into words once."""
    encoded = nullable(needs).dictionary_encode()
    return pa.array(map(_joined, encoded.dictionary.to_pylist()), TEXT).take(encoded.indices)


@functools.lru_cache(maxsize=4096)
def _joined(needs: int) -> str:
    return " ".join((*capability_names(needs), *extension_names(needs)))


def _offsets(ends: Numbers) -> Numbers:
    return np.concatenate([np.zeros(1, np.int32), ends])


def _lists(values: Numbers | pa.Array, ends: Numbers) -> pa.Array:
    return pa.ListArray.from_arrays(_offsets(ends), values)

"""The TBAA tables of one batch."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from bcsurvey.analyses.context import Context
from bcsurvey.analyses.shared import COSTS, Finding, finding_rows
from bcsurvey.analyses.tbaa import spec
from bcsurvey.analyses.tbaa.advice import ADVICE, REASONS, choose_reasons
from bcsurvey.analyses.tbaa.figures import Figures, figures_of
from bcsurvey.analyses.tbaa_conflicts.uses.columns import (
    kind_names,
    node_ids,
    optional_labels,
    same_names,
)
from bcsurvey.bitcode.access import file_of, scalar
from bcsurvey.bitcode.batch import Batch, Global
from bcsurvey.bitcode.keep import Keep
from bcsurvey.bitcode.kinds import Field
from bcsurvey.bitcode.strings import string_text
from bcsurvey.kernels import NONE
from bcsurvey.models.tbaa.build import sized_tbaa_model
from bcsurvey.models.tbaa.formats import Format
from bcsurvey.models.tbaa.model import Model, Range
from bcsurvey.models.tbaa.tag_text import tag_text
from bcsurvey.models.tbaa.verifier import MESSAGES, Rule
from bcsurvey.schema import Rows, labels
from bcsurvey.text.names import demangled

KEEPS = Keep.INSTRUCTIONS

_COST_UNITS = {
    "type_nodes": "nodes",
    "tags": "tags",
    "operands_added": "operands",
    "operands_dropped": "operands",
}
_MOST_FINDINGS = 100  # For the invalid tags of one module. `tbaa.invalid_tags` counts them all.


def analyse(context: Context) -> Iterator[Rows]:
    model = context.shared(sized_tbaa_model)
    figures = figures_of(model)
    yield _summaries(context, model, figures.counts.array)
    if len(model.tags) + len(model.ranges) == 0:
        return
    yield _plans(context, model, figures)
    yield _costs(context, figures.conversions.array)
    if findings := [*_invalid_tags(context, model), *_invalid_copies(context, model)]:
        yield finding_rows(findings)
    if context.wants_graphs:
        yield _tags(context, model)
        yield _copies(context, model)


def _summaries(context: Context, model: Model, counts: npt.NDArray[Any]) -> Rows:
    rows = model.summaries.array
    formats = np.where(rows["may_be_upgraded"], NONE, rows["format"].astype(int))
    is_pointer_tbaa_shown = rows["has_pointer_tbaa"] | rows["lacks_pointer_tbaa"]
    return spec.SUMMARY.rows(
        module_id=context.module_ids,
        format=labels(formats, kind_names(Format)),
        type_nodes=rows["types_end"] - rows["types_begin"] - counts["roots"],
        tags=rows["tags_end"] - rows["tags_begin"],
        dropped_tags=np.where(rows["invalid_tags"] > 0, rows["tagged_instructions"], 0),
        exact=~counts["is_over_budget"],
        pointer_tbaa=pa.array(rows["has_pointer_tbaa"].copy(), mask=~is_pointer_tbaa_shown),
        **same_names(rows, spec.SUMMARY.schema.names, but="format"),
        **same_names(counts, spec.SUMMARY.schema.names),
    )


def _tags(context: Context, model: Model) -> Rows:
    rows, types = model.tags.array, model.types.array
    return spec.TAGS.rows(
        module_id=context.module_ids[rows["module"]],
        tag_id=context.local_ids(rows["node"], rows["module"], "metadata_begin"),
        format=optional_labels(rows["format"], Format),
        base_id=node_ids(context, types, rows["base"]),
        access_id=node_ids(context, types, rows["access"]),
        size=pa.array(rows["size"].copy(), mask=rows["format"] != Format.SIZE_AWARE),
        immutable=rows["is_immutable"],
        violation=labels(rows["rule"].astype(np.int8) - 1, MESSAGES.values()),
        **same_names(rows, ("offset", "instructions")),
    )


def _copies(context: Context, model: Model) -> Rows:
    rows = model.ranges.array
    return spec.COPIES.rows(
        module_id=context.module_ids[rows["module"]],
        copy_id=context.local_ids(rows["node"], rows["module"], "metadata_begin"),
        tag_id=node_ids(context, model.tags.array, rows["tag"]),
        **same_names(rows, ("offset", "size")),
    )


def _plans(context: Context, model: Model, figures: Figures) -> Rows:
    rows = figures.conversions.array
    reasons = choose_reasons(model, figures)
    return spec.PLANS.rows(
        module_id=context.module_ids[rows["module"]],
        to=labels(rows["to"], kind_names(Format)),
        advice=labels(np.array(list(REASONS.values()))[reasons], ADVICE),
        reason=labels(reasons, REASONS),
        **same_names(rows, spec.PLANS.schema.names, but="to"),
    )


def _costs(context: Context, plans: npt.NDArray[Any]) -> Rows:
    plan, measure = np.divmod(np.arange(len(plans) * len(_COST_UNITS)), len(_COST_UNITS))
    units, unit_of = np.unique(list(_COST_UNITS.values()), return_inverse=True)
    no_range = pa.nulls(len(plan), pa.float64())
    return COSTS.rows(
        module_id=context.module_ids[plans["module"][plan]],
        migration=labels(plans["to"][plan], [f"tbaa-{name}" for name in kind_names(Format)]),
        measure=labels(measure, _COST_UNITS),
        value=np.column_stack([plans[name] for name in _COST_UNITS]).ravel().astype(float),
        low=no_range,
        high=no_range,
        unit=labels(unit_of[measure], units.tolist()),
        basis=labels(np.zeros(len(plan)), ["exact"]),
    )


def _invalid_tags(context: Context, model: Model) -> Iterator[Finding]:
    batch, rules = context.batch, model.tags.array["rule"]
    for module in np.flatnonzero(model.summaries.array["invalid_tags"]).tolist():
        summary = model.summaries[module]
        broken = np.flatnonzero(rules[summary.tags_begin : summary.tags_end]) + summary.tags_begin
        attached = broken[model.tags.array["instructions"][broken] > 0]
        for tag in map(model.tags.__getitem__, attached[:_MOST_FINDINGS]):
            function = batch.globals[tag.first_function]
            rule, text = MESSAGES[Rule(tag.rule)], tag_text(batch, tag.node)
            message = (
                f"In function {_name(batch, function)}, the tag {text} breaks a rule: {rule}. LLVM"
                f" drops all {summary.tagged_instructions} of the module's tags when it reads it."
            )
            subject, place = f"{text}: {rule}", _place(batch, function)
            yield Finding(context.module_ids[module], spec.INVALID_TAG, subject, message, *place)


def _invalid_copies(context: Context, model: Model) -> Iterator[Finding]:
    """LLVM upgrades and verifies no tag in a `!tbaa.struct`, but later uses it as a `!tbaa`."""
    batch, ranges, tags = context.batch, model.ranges.array, model.tags.array
    is_unfit = np.append((tags["rule"] != Rule.VALID) | (tags["format"] == Format.SCALAR), False)
    faulty = np.flatnonzero(ranges["is_malformed"] | is_unfit[ranges["tag"]])
    for module, indices in itertools.groupby(faulty.tolist(), ranges["module"].__getitem__):
        faults: dict[str, Global] = {}
        for row in map(model.ranges.__getitem__, itertools.islice(indices, _MOST_FINDINGS)):
            faults.setdefault(_copy_fault(model, row), batch.globals[row.function])
        for fault, function in faults.items():
            message = f"In function {_name(batch, function)}, the `!tbaa.struct` of a copy {fault}."
            place = _place(batch, function)
            yield Finding(context.module_ids[module], spec.INVALID_COPY, fault, message, *place)


def _copy_fault(model: Model, row: Range) -> str:
    if row.is_malformed:
        return "is not made of offsets, sizes and tags"
    tag = model.tags[row.tag]
    text = tag_text(model.batch, tag.node)
    if tag.rule == Rule.VALID:
        return f"names the type node {text} where a tag belongs"
    return f"has the tag {text}, which breaks a rule: {MESSAGES[Rule(tag.rule)]}"


def _name(batch: Batch, function: Global) -> str:
    return demangled(string_text(batch, function.name))


def _place(batch: Batch, function: Global) -> tuple[str | None, int | None]:
    file = string_text(batch, file_of(batch, function.subprogram))
    return file or None, scalar(batch, function.subprogram, Field.LINE) or None

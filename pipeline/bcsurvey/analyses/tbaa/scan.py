"""The TBAA tables of one batch."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from bcsurvey.analyses.context import Context
from bcsurvey.analyses.shared import COSTS, Finding, finding_rows
from bcsurvey.analyses.tbaa import spec
from bcsurvey.analyses.tbaa.advice import ADVICE, REASONS, choose_reasons
from bcsurvey.analyses.tbaa.figures import Figures, figures_of
from bcsurvey.bitcode.keep import Keep
from bcsurvey.bitcode.strings import string_column, string_text
from bcsurvey.kernels import NONE
from bcsurvey.models.tbaa.build import sized_tbaa_model
from bcsurvey.models.tbaa.formats import Format
from bcsurvey.models.tbaa.model import Basis, Declared, Model, Source, TypeClass
from bcsurvey.models.tbaa.tag_text import tag_text
from bcsurvey.models.tbaa.verifier import MESSAGES, Rule
from bcsurvey.schema import Rows, labels, nullable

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
    yield _types(context, model)
    yield _fields(context, model)
    yield _plans(context, model, figures)
    yield _costs(context, figures.conversions.array)
    if findings := list(_invalid_tags(context, model)):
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
        format=labels(formats, _names(Format)),
        type_nodes=rows["types_end"] - rows["types_begin"] - counts["roots"],
        tags=rows["tags_end"] - rows["tags_begin"],
        dropped_tags=np.where(rows["invalid_tags"] > 0, rows["tagged_instructions"], 0),
        exact=~counts["is_over_budget"],
        pointer_tbaa=pa.array(rows["has_pointer_tbaa"].copy(), mask=~is_pointer_tbaa_shown),
        **_same_names(rows, spec.SUMMARY.schema.names, but="format"),
        **_same_names(counts, spec.SUMMARY.schema.names),
    )


def _types(context: Context, model: Model) -> Rows:
    rows = model.types.array
    is_root = rows["kind"] == TypeClass.ROOT
    has_parent = (rows["kind"] == TypeClass.SCALAR) | (rows["format"] == Format.SIZE_AWARE)
    return spec.TYPES.rows(
        module_id=context.module_ids[rows["module"]],
        type_id=context.local_ids(rows["node"], rows["module"], "metadata_begin"),
        kind=labels(rows["kind"], _names(TypeClass)),
        format=_optional(np.where(is_root, Format.NONE, rows["format"]), Format),
        name=string_column(context.batch, rows["name"]),
        parent_id=_node_ids(context, rows, np.where(has_parent, rows["parent"], NONE)),
        root_id=_node_ids(context, rows, rows["root"]),
        **_same_names(rows, ("fingerprint", "depth", "accesses", "array_fields")),
        **_sizes(model.type_sizes.array),
    )


def _fields(context: Context, model: Model) -> Rows:
    types, every = model.types.array, model.fields.array
    chosen = np.flatnonzero(types["kind"][every["owner"]] == TypeClass.AGGREGATE)
    rows = every.take(chosen)
    return spec.FIELDS.rows(
        module_id=context.module_ids[types["module"][rows["owner"]]],
        type_id=_node_ids(context, types, rows["owner"]),
        position=chosen - types["fields_begin"][rows["owner"]],
        field_type_id=_node_ids(context, types, rows["type"]),
        offset=rows["offset"],
        declared=_optional(rows["declared"], Declared),
        **_sizes(model.field_sizes.array.take(chosen)),
    )


def _tags(context: Context, model: Model) -> Rows:
    rows, types = model.tags.array, model.types.array
    return spec.TAGS.rows(
        module_id=context.module_ids[rows["module"]],
        tag_id=context.local_ids(rows["node"], rows["module"], "metadata_begin"),
        format=_optional(rows["format"], Format),
        base_id=_node_ids(context, types, rows["base"]),
        access_id=_node_ids(context, types, rows["access"]),
        size=pa.array(rows["size"].copy(), mask=rows["format"] != Format.SIZE_AWARE),
        immutable=rows["is_immutable"],
        violation=labels(rows["rule"].astype(np.int8) - 1, MESSAGES.values()),
        **_same_names(rows, ("offset", "instructions")),
    )


def _copies(context: Context, model: Model) -> Rows:
    rows = model.ranges.array
    return spec.COPIES.rows(
        module_id=context.module_ids[rows["module"]],
        copy_id=context.local_ids(rows["node"], rows["module"], "metadata_begin"),
        tag_id=_node_ids(context, model.tags.array, rows["tag"]),
        **_same_names(rows, ("offset", "size")),
    )


def _plans(context: Context, model: Model, figures: Figures) -> Rows:
    rows = figures.conversions.array
    reasons = choose_reasons(model, figures)
    return spec.PLANS.rows(
        module_id=context.module_ids[rows["module"]],
        to=labels(rows["to"], _names(Format)),
        advice=labels(np.array(list(REASONS.values()))[reasons], ADVICE),
        reason=labels(reasons, REASONS),
        **_same_names(rows, spec.PLANS.schema.names, but="to"),
    )


def _costs(context: Context, plans: npt.NDArray[Any]) -> Rows:
    plan, measure = np.divmod(np.arange(len(plans) * len(_COST_UNITS)), len(_COST_UNITS))
    units, unit_of = np.unique(list(_COST_UNITS.values()), return_inverse=True)
    no_range = pa.nulls(len(plan), pa.float64())
    return COSTS.rows(
        module_id=context.module_ids[plans["module"][plan]],
        migration=labels(plans["to"][plan], [f"tbaa-{name}" for name in _names(Format)]),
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
            function = string_text(batch, batch.globals[tag.first_function].name)
            rule, text = MESSAGES[Rule(tag.rule)], tag_text(batch, tag.node)
            message = (
                f"In function {function}, the tag {text} breaks a rule: {rule}. LLVM drops all"
                f" {summary.tagged_instructions} of the module's tags when it reads it."
            )
            yield Finding(context.module_ids[module], spec.INVALID_TAG, f"{text}: {rule}", message)


def _names(kinds: type[IntEnum]) -> list[str]:
    return [kind.name.lower().replace("_", "-") for kind in kinds]


def _optional(codes: npt.NDArray[Any], kinds: type[IntEnum]) -> pa.Array:
    """Labels, with null for the first member."""
    return labels(codes.astype(np.int8) - 1, _names(kinds)[1:])


def _same_names(rows: npt.NDArray[Any], names: Iterable[str], but: str = "") -> dict[str, Any]:
    """The columns that are fields of a row as they stand."""
    return {name: rows[name] for name in names if name in (rows.dtype.names or ()) and name != but}


def _sizes(sizes: npt.NDArray[Any]) -> dict[str, pa.Array]:
    return {
        "size": nullable(np.where(sizes["basis"] == Basis.NONE, NONE, sizes["bytes"])),
        "size_basis": _optional(sizes["basis"], Basis),
        "size_source": _optional(sizes["source"], Source),
    }


def _node_ids(context: Context, rows: npt.NDArray[Any], chosen: npt.NDArray[Any]) -> pa.Array:
    """The `node_id` of some types or tags, which may be NONE."""
    ids = rows["node"] - context.batch.modules.array["metadata_begin"][rows["module"]]
    return nullable(np.append(ids, np.int32(NONE))[chosen])

"""What one batch stores for the search for conflicts: types, builds, and who accesses what."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from bcsurvey.analyses.context import Context
from bcsurvey.analyses.tbaa_conflicts import spec
from bcsurvey.analyses.tbaa_conflicts.dialects import predates_pointer_tbaa
from bcsurvey.analyses.tbaa_conflicts.uses.accesses import Accesses, accesses_of
from bcsurvey.analyses.tbaa_conflicts.uses.columns import (
    kind_names,
    node_ids,
    optional_labels,
    same_names,
)
from bcsurvey.bitcode.access import string_of
from bcsurvey.bitcode.keep import Keep
from bcsurvey.bitcode.kinds import NamedKind
from bcsurvey.bitcode.strings import string_column, string_text
from bcsurvey.kernels import NONE
from bcsurvey.models.layout.ir_layout import ir_layout
from bcsurvey.models.tbaa.build import sized_tbaa_model
from bcsurvey.models.tbaa.formats import Format, operand
from bcsurvey.models.tbaa.model import Basis, Declared, Model, Source, TypeClass
from bcsurvey.schema import Rows, labels, nullable

KEEPS = Keep.OPERANDS

_MOST_COMPILERS = 16  # Of one linked module.


def analyse(context: Context) -> Iterator[Rows]:
    model = context.shared(sized_tbaa_model)
    if len(model.types) == 0:
        return
    accesses = accesses_of(model, context.shared(ir_layout))
    yield _types(context, model)
    yield _fields(context, model)
    yield _builds(context, model, accesses)
    yield _functions(context, accesses)
    yield _globals(context, model, accesses)


def _types(context: Context, model: Model) -> Rows:
    rows = model.types.array
    is_root = rows["kind"] == TypeClass.ROOT
    has_parent = (rows["kind"] == TypeClass.SCALAR) | (rows["format"] == Format.SIZE_AWARE)
    return spec.TYPES.rows(
        module_id=context.module_ids[rows["module"]],
        type_id=context.local_ids(rows["node"], rows["module"], "metadata_begin"),
        kind=labels(rows["kind"], kind_names(TypeClass)),
        format=optional_labels(np.where(is_root, Format.NONE, rows["format"]), Format),
        name=string_column(context.batch, rows["name"]),
        parent_id=node_ids(context, rows, np.where(has_parent, rows["parent"], NONE)),
        root_id=node_ids(context, rows, rows["root"]),
        file=string_column(context.batch, rows["file"]),
        line=_line(rows["line"]),
        member_names=pa.array(rows["member_names"].copy(), mask=rows["member_names"] == 0),
        **same_names(rows, ("fingerprint", "depth", "accesses", "array_fields", "is_damaged")),
        **same_names(rows, ("shape", "outline", "declared")),
        **_sizes(model.type_sizes.array),
    )


def _fields(context: Context, model: Model) -> Rows:
    types, every = model.types.array, model.fields.array
    chosen = np.flatnonzero(types["kind"][every["owner"]] == TypeClass.AGGREGATE)
    rows = every.take(chosen)
    return spec.FIELDS.rows(
        module_id=context.module_ids[types["module"][rows["owner"]]],
        type_id=node_ids(context, types, rows["owner"]),
        position=chosen - types["fields_begin"][rows["owner"]],
        field_type_id=node_ids(context, types, rows["type"]),
        offset=rows["offset"],
        declared=optional_labels(rows["declared"], Declared),
        **_sizes(model.field_sizes.array.take(chosen)),
    )


def _builds(context: Context, model: Model, accesses: Accesses) -> Rows:
    summaries, linked = model.summaries.array, _linked_modules(context)
    is_tagged = summaries["tagged_instructions"] + summaries["copies"] > 0
    counts = (is_tagged & (summaries["invalid_tags"] == 0)).astype(np.int64)
    has, lacks = summaries["has_pointer_tbaa"], summaries["lacks_pointer_tbaa"]
    builds = {
        module: _linked_builds(compilers, has=has[module], lacks=lacks[module])
        for module, compilers in linked.items()
        if counts[module]
    }
    counts[list(builds)] = list(map(len, builds.values()))
    modules = np.arange(len(counts)).repeat(counts)
    compilers, is_old = np.full(len(modules), None), np.zeros(len(modules), bool)
    for module, own in builds.items():
        rows = slice(*modules.searchsorted([module, module + 1]))
        compilers[rows], is_old[rows] = zip(*own, strict=True)
    pointers = accesses.pointers.array[modules]
    return spec.BUILDS.rows(
        module_id=context.module_ids[modules],
        compiler=compilers,
        format=labels(summaries["format"][modules], kind_names(Format)),
        has_pointers=summaries["has_pointers"][modules],
        pointer_tbaa=pa.array(has[modules] & ~is_old, mask=~((has | lacks)[modules] | is_old)),
        untyped_id=node_ids(context, model.types.array, pointers["untyped"]),
        typed_id=node_ids(context, model.types.array, pointers["typed"]),
    )


def _linked_builds(
    compilers: list[str], *, has: bool, lacks: bool
) -> list[tuple[str | None, bool]]:
    """Each build's compiler, and whether it lacks pointer TBAA whatever the module shows.

    A linked module does not say which compiler wrote which node, so each may have.
    """
    builds = [(name or None, predates_pointer_tbaa(name)) for name in compilers]
    is_mixed = has and lacks and not any(is_old for _, is_old in builds)
    return [*builds, (builds[0][0], True)] if is_mixed else builds


def _linked_modules(context: Context) -> dict[int, list[str]]:
    """The modules that list several compilers or compile units, with the compilers."""
    batch, named = context.batch, context.batch.named.array
    modules = batch.modules.array
    is_linked = np.zeros(len(modules), bool)
    for kind in (NamedKind.LLVM_IDENT, NamedKind.LLVM_DBG_CU):
        before = np.append(0, np.cumsum(named["kind"] == kind))
        is_linked |= before[modules["named_end"]] - before[modules["named_begin"]] > 1
    linked = {}
    for module in np.flatnonzero(is_linked).tolist():
        own = named[modules["named_begin"][module] : modules["named_end"][module]]
        idents = np.unique(own["node"][own["kind"] == NamedKind.LLVM_IDENT])[:_MOST_COMPILERS]
        names = (string_of(batch, operand(batch, node, 0)) for node in idents.tolist())
        linked[module] = sorted({string_text(batch, name) for name in names}) or [""]
    return linked


def _functions(context: Context, accesses: Accesses) -> Rows:
    rows = accesses.functions.array
    lists = {
        name: pa.ListArray.from_arrays(np.append(np.int32(0), rows[end]), ids.array.copy())
        for name, end, ids in (
            ("type_ids", "types_end", accesses.type_ids),
            ("parameter_type_ids", "parameter_types_end", accesses.parameter_type_ids),
        )
    }
    return spec.FUNCTIONS.rows(
        module_id=context.module_ids[rows["module"]],
        name=string_column(context.batch, rows["name"]),
        returns_pointer=rows["returns_pointer"],
        **lists,
    )


def _globals(context: Context, model: Model, accesses: Accesses) -> Rows:
    rows, types = accesses.globals.array, model.types.array
    tags = model.tags.array[rows["tag"]]
    return spec.GLOBALS.rows(
        module_id=context.module_ids[tags["module"]],
        base_id=node_ids(context, types, tags["base"]),
        access_id=node_ids(context, types, tags["access"]),
        tag_offset=tags["offset"],
        line=_line(rows["line"]),
        **{name: string_column(context.batch, rows[name]) for name in ("name", "function", "file")},
        **same_names(rows, ("is_local", "is_plain", "offset", "is_store")),
    )


def _line(lines: npt.NDArray[Any]) -> pa.Array:
    return nullable(np.where(lines > 0, lines, NONE))


def _sizes(sizes: npt.NDArray[Any]) -> dict[str, pa.Array]:
    return {
        "size": nullable(np.where(sizes["basis"] == Basis.NONE, NONE, sizes["bytes"])),
        "size_basis": optional_labels(sizes["basis"], Basis),
        "size_source": optional_labels(sizes["source"], Source),
    }

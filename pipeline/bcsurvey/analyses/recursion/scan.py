"""The recursion tables of one batch."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from bcsurvey.analyses.context import Context
from bcsurvey.analyses.recursion import spec
from bcsurvey.analyses.recursion.classify import find_recursion
from bcsurvey.analyses.recursion.state import Recursion, Totals
from bcsurvey.bitcode.keep import Keep
from bcsurvey.bitcode.labels import field_labels, tag_or_kind_labels, type_kind_labels
from bcsurvey.bitcode.strings import LONGEST_REPEATED, string_column, text_column
from bcsurvey.graph.adjacency import LayeredGraph
from bcsurvey.graph.components import ComponentSearch
from bcsurvey.graph.cycles import PathSearch
from bcsurvey.kernels import NONE, Vector
from bcsurvey.schema import Rows, labels, nullable

KEEPS = Keep.GRAPH


_GRAPHS = ("types", "metadata")


def analyse(context: Context) -> Iterator[Rows]:
    totals = Vector.of(Totals, np.zeros(len(context.module_ids)))
    metadata = _search(context, totals, is_metadata=True)
    of_metadata = totals.array.copy()
    types = _search(context, totals, is_metadata=False)
    of_both = totals.array

    def composites(counts: npt.NDArray[Any]) -> Any:
        return nullable(np.where(context.lost_debug_info, NONE, counts))

    structs = of_both["on_cycles"] - of_metadata["on_cycles"]
    yield spec.RECURSION.rows(
        module_id=context.module_ids,
        composites=composites(of_metadata["types"]),
        composites_on_cycles=composites(of_metadata["on_cycles"]),
        data_recursive_composites=composites(of_metadata["data_recursive"]),
        recursive_structs=nullable(
            np.where(context.batch.modules.array["from_text"], NONE, structs)
        ),
        components=of_both["components"],
        largest_component=of_both["largest"],
    )
    for search in (metadata, types):
        if len(search.found):
            yield from (
                _components(context, search),
                _types(context, search),
                _steps(context, search),
            )


def _search(context: Context, totals: Vector[Totals], *, is_metadata: bool) -> Recursion:
    batch = context.batch
    layers = LayeredGraph(graph=batch.metadata_graph if is_metadata else batch.type_graph)
    search = Recursion(
        batch=batch,
        is_metadata=is_metadata,
        edge_sources=batch.edge_sources if is_metadata else batch.type_edge_sources,
        components=ComponentSearch(layers=layers),
        paths=PathSearch(layers=layers),
        totals=totals,
        longest_name=LONGEST_REPEATED,
    )
    find_recursion(search)
    return search


def _places(context: Context, rows: npt.NDArray[Any]) -> dict[str, Any]:
    return {
        "module_id": context.module_ids[rows["module"]],
        "name": string_column(context.batch, rows["name"], LONGEST_REPEATED),
        "file": string_column(context.batch, rows["file"], LONGEST_REPEATED),
        "line": nullable(rows["line"]),
    }


@functools.cache
def _lists_of_causes() -> pa.Array:
    """The list for each set of bits."""
    bits = np.arange(1 << len(spec.CAUSES))[:, None] >> np.arange(len(spec.CAUSES)) & 1
    offsets = np.append(0, bits.sum(axis=1).cumsum()).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, labels(bits.nonzero()[1], spec.CAUSES))


def _components(context: Context, search: Recursion) -> Rows:
    rows = search.found.array
    return spec.COMPONENTS.rows(
        **_places(context, rows),
        component_id=rows["number"],
        graph=labels(np.full(len(rows), search.is_metadata), _GRAPHS),
        size=rows["size"],
        types=rows["types"],
        cause=labels(rows["cause"], spec.CAUSES),
        kinds=_lists_of_causes().take(np.ascontiguousarray(rows["kinds"])),
        cycle=text_column(search.cycle_texts),
        cycle_id=nullable(rows["cycle"]),
    )


def _types(context: Context, search: Recursion) -> Rows:
    rows = search.types.array
    begin = "metadata_begin" if search.is_metadata else "types_begin"
    return spec.RECURSIVE_TYPES.rows(
        **_places(context, rows),
        component_id=rows["component"],
        graph=labels(np.full(len(rows), search.is_metadata), _GRAPHS),
        node_id=context.local_ids(rows["node"], rows["module"], begin),
        cause=labels(rows["cause"], spec.CAUSES),
        cycle_id=nullable(rows["cycle"]),
    )


def _steps(context: Context, search: Recursion) -> Rows:
    rows = search.steps.array
    return spec.CYCLE_STEPS.rows(
        **_places(context, rows),
        cycle_id=rows["cycle"],
        step=rows["step"],
        kind=tag_or_kind_labels(rows["tag"], rows["kind"])
        if search.is_metadata
        else type_kind_labels(rows["kind"]),
        field=field_labels(rows["field"]),
    )

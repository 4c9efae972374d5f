"""One module's attributes, and the metadata that they export to, as Arrow tables."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bcsurvey.analyses.mlir.forecast import KIND_NAMES, Array, Forecast, forecast, subject_of
from bcsurvey.analyses.mlir.rules.profiles import PROFILES
from bcsurvey.analyses.mlir.spec import VERDICTS
from bcsurvey.analyses.mlir.trip.attributes import Recursion
from bcsurvey.analyses.mlir.trip.reach import NULL_TYPE
from bcsurvey.bitcode.access import name_of
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.labels import field_labels
from bcsurvey.config import ConfigSource, load_config
from bcsurvey.errors import SurveyError
from bcsurvey.inspection.loading import only_module, read_module
from bcsurvey.kernels import I32, NONE, Vector, entry
from bcsurvey.models.soundness.model import soundness
from bcsurvey.schema import TEXT, labels, nullable
from bcsurvey.sources.inputs import Input


class Translation(NamedTuple):
    """`source_id` is the `node_id`, in `metadata_nodes`, of the first node that gave a row.

    Both tables of edges have the columns of `metadata_edges`. A list is no node of its own, except
    in the lossless profile: its entries are edges, whose `position` is the index in the list.
    """

    verdict: str
    exact: bool  # If not, these are only some of the attributes and nodes.
    attributes: pa.Table  # attribute_id, kind, name, source_id, recursion_id, is_self_reference
    attribute_edges: pa.Table
    nodes: pa.Table  # node_id, kind, name, source_id, distinct
    edges: pa.Table


def translate(source: Input, profile: str = "22", config: ConfigSource = None) -> Translation:
    """Takes a module to MLIR and back. `source` is a file, or a value of `modules.source`."""
    if profile not in PROFILES:
        raise SurveyError(
            f"there is no profile {profile!r}; there are {', '.join(map(repr, PROFILES))}"
        )
    settings = load_config(config)
    module = only_module(source, settings.limits)
    batch = read_module(module)
    checked = soundness(batch, [module], settings.soundness.llvm_check, settings.limits)
    subject = subject_of(batch, checked)
    return translation_of(forecast(subject, np.arange(1), PROFILES[profile], settings.mlir))


def translation_of(result: Forecast) -> Translation:
    """The tables of a forecast for one module."""
    exporter = result.replay.exporter
    rows, reached = exporter.attributes.rows.array, exporter.reach.nodes.array
    printed = np.flatnonzero(rows["uses"])
    recursion = rows["recursion"][printed]
    made_from = reached["metadata"][rows["node"][printed]]
    attributes = {
        "attribute_id": printed,
        **_described(result, printed),
        "recursion_id": nullable(np.where(recursion == Recursion.NONE, NONE, made_from)),
        "is_self_reference": recursion == Recursion.SELF_REFERENCE,
    }
    used = np.setdiff1d(np.flatnonzero(exporter.is_used.array), [NULL_TYPE])
    nodes = {
        "node_id": used,
        **_described(result, used),
        "distinct": exporter.is_distinct.array[used] != 0,
    }
    exported = exporter.operands.array
    return Translation(
        verdict=VERDICTS[result.verdicts[0]],
        exact=bool(result.exact[0]),
        attributes=pa.table(attributes),
        attribute_edges=_edges(result, printed, exporter.attributes.operands.array),
        nodes=pa.table(nodes),
        edges=_edges(result, used, np.where(exported == NULL_TYPE, NONE, exported)),
    )


def _described(result: Forecast, attributes: Array) -> dict[str, pa.Array]:
    reach = result.replay.reach
    reached = reach.nodes.array[result.replay.exporter.attributes.rows.array["node"][attributes]]
    names = Vector.of(I32, reached["metadata"])
    _replace_by_names(reach.batch, names)
    return {
        "kind": labels(reached["kind"], KIND_NAMES).cast(TEXT),
        "name": result.text(names.array),
        "source_id": nullable(reached["metadata"]),
    }


@entry
def _replace_by_names(batch: Batch, nodes: Vector[I32]) -> None:
    for index in range(len(nodes)):
        nodes[index] = name_of(batch, nodes[index])


def _edges(result: Forecast, attributes: Array, operands: Array) -> pa.Table:
    reach = result.replay.reach
    rows = result.replay.exporter.attributes.rows.array[attributes]
    counts = rows["operands_end"] - rows["operands_begin"]
    owners = np.repeat(np.arange(len(rows)), counts)
    offsets = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    targets = operands[rows["operands_begin"][owners] + offsets]
    edges = reach.edges.array[reach.nodes.array["edges_begin"][rows["node"][owners]] + offsets]
    columns = {
        "src": attributes[owners],
        "dst": targets.astype(np.int64),
        "field": field_labels(edges["field"]).cast(TEXT),
        "position": edges["position"],
    }
    return pa.table(columns).filter(targets != NONE)

"""The attributes and the exported graph of one module."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from bcsurvey.analyses.mlir.forecast import forecast, subject_of
from bcsurvey.analyses.mlir.rules.profiles import DEBUG_NODES, LOSSLESS, MLIR_22, PROFILES
from bcsurvey.analyses.mlir.spec import MlirSettings
from bcsurvey.analyses.mlir.trip.attributes import Recursion
from bcsurvey.analyses.mlir.trip.exporter import Exporter, export_root, start_export
from bcsurvey.bitcode.kinds import Kind
from bcsurvey.bitcode.layouts import ROLE_AT, WIDTH, Role
from bcsurvey.errors import SurveyError
from bcsurvey.inspection.translating import translate, translation_of
from bcsurvey.kernels import NONE, entry
from support.mlir import CASES, build_case, forecast_of
from support.mlir_graphs import one_global, random_module
from support.surveys import batch_of, tables_of
from support.tools import assemble


def unfoldings(labels, edges):
    """A number for each node, equal exactly where two unfold to the same infinite tree."""
    classes, count = labels, 0
    while count < (count := len(set(classes.values()))):
        numbers = {}
        keys = {
            node: (classes[node], *sorted((*how, classes[to]) for to, *how in edges[node]))
            for node in labels
        }
        classes = {node: numbers.setdefault(key, len(numbers)) for node, key in keys.items()}
    return classes


def differences_from_input(data, profile):
    """The exported nodes that do not unfold as their source does, and the input that is missing."""
    tables = tables_of(data, only=["graphs"])
    result = translation_of(forecast_of(data, profile))
    assert result.exact
    described = tables["metadata_nodes"].select(
        "node_id", "kind", "tag", "name", "line", "distinct"
    )
    labels = {("in", node): tuple(label) for node, *label in described.rows()}
    nodes = result.nodes.to_pylist()
    for row in nodes:
        labels["out", row["node_id"]] = (*labels["in", row["source_id"]][:-1], row["distinct"])
    edges = defaultdict(list)
    for side, table in (("in", tables["metadata_edges"]), ("out", pl.from_arrow(result.edges))):
        for src, dst, field, position in table["src", "dst", "field", "position"].rows():
            edges[side, src].append(((side, dst), field, position))
    classes = unfoldings(labels, edges)
    changed = [
        row for row in nodes if classes["out", row["node_id"]] != classes["in", row["source_id"]]
    ]
    debug = described.filter(pl.col("kind").is_in([kind.llvm_name for kind in DEBUG_NODES]))
    return changed, set(debug["node_id"]) - {row["source_id"] for row in nodes}


@pytest.mark.parametrize("seed", range(30))
def test_the_lossless_round_trip_unfolds_to_the_input(seed):
    assert differences_from_input(assemble(random_module(seed)), LOSSLESS) == ([], set())


@pytest.mark.parametrize(
    "name", ["typedef_cycle.ll", "variant_cycle.ll", "template_virtual.cpp", "odd_corners.c"]
)
def test_the_lossless_round_trip_of_real_code(name):
    data = build_case(name)
    assert differences_from_input(data, LOSSLESS) == ([], set())
    assert translation_of(forecast_of(data, LOSSLESS)).verdict == "clean"


def test_the_comparison_notices_what_mlir_changes():
    changed, missing = differences_from_input(build_case("enum_values.c"), MLIR_22)
    assert changed
    assert missing


_STRUCT = '!10 = distinct !DICompositeType(tag: DW_TAG_class_type, name: "C", {})\n'
_POINTER = "!11 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !10)\n"
_METHOD = '!12 = !DISubprogram(name: "f", type: !DISubroutineType(types: !{!11}), spFlags: 0)'


@pytest.mark.parametrize(
    ("fields", "cycle"),
    [
        ("elements: !{!11}", ["elements", "baseType"]),
        ("baseType: !11", ["baseType", "baseType"]),
        ("scope: !12", ["scope", "type", "types", "baseType"]),
    ],
)
def test_the_export_closes_a_cycle_through_any_field(fields, cycle, tmp_path):
    path = tmp_path / "cycle.bc"
    path.write_bytes(assemble(one_global(_STRUCT.format(fields) + _POINTER + _METHOD)))
    result = translate(path)
    composites = pl.from_arrow(result.attributes).filter(kind="DICompositeType")
    assert sorted(composites["is_self_reference"]) == [False, True]
    assert composites["recursion_id"].drop_nulls().n_unique() == 1
    assert all(edge["dst"] < edge["src"] for edge in result.attribute_edges.to_pylist())

    nodes = pl.from_arrow(result.nodes)
    start = node = nodes.filter(kind="DICompositeType")["node_id"].item()
    targets = {(edge["src"], edge["field"]): edge["dst"] for edge in result.edges.to_pylist()}
    for field in cycle:
        node = targets[node, field]
    assert node == start
    assert set(result.edges["dst"].to_pylist()) <= set(nodes["node_id"])  # No temporary is left.


def test_one_entry_makes_another_kind_recursive():
    data = build_case("typedef_cycle.ll")
    rule = replace(MLIR_22.rules[Kind.DERIVED_TYPE], is_recursive=True, is_always_distinct=True)
    later = replace(MLIR_22, rules={**MLIR_22.rules, Kind.DERIVED_TYPE: rule})
    assert translation_of(forecast_of(data, MLIR_22)).verdict == "import-crash"
    result = translation_of(forecast_of(data, later))
    assert result.verdict in ("clean", "lossy")
    assert result.nodes["kind"].to_pylist().count("DIDerivedType") == 2


@entry
def export_alone(exporter: Exporter, attribute: int) -> int:
    start_export(exporter)
    return export_root(exporter, attribute)


def test_an_unbound_self_reference_is_an_error():
    exporter = forecast_of(build_case("variant_cycle.ll"), MLIR_22).replay.exporter
    assert exporter.unbound == NONE
    recursion = exporter.attributes.rows.array["recursion"]
    (self_reference,) = np.flatnonzero(recursion == Recursion.SELF_REFERENCE).tolist()
    assert export_alone(exporter, self_reference) == NONE
    assert exporter.unbound == self_reference


def test_what_only_a_cleared_list_held_is_not_printed():
    result = forecast_of(build_case("unsupported_member.ll"), MLIR_22)
    translation = translation_of(result)
    assert len(translation.attributes) + 1 < len(result.replay.importer.attributes.rows)
    assert result.totals["references"][0] == len(translation.attribute_edges)
    assert set(translation.attribute_edges["dst"]) <= set(translation.attributes["attribute_id"])


def test_an_unknown_profile_is_refused():
    with pytest.raises(SurveyError, match="no profile '21'"):
        translate(CASES / "variant_cycle.ll", "21")


def test_any_reference_may_lead_anywhere():
    """The tests check every index, so a kernel that trusted a field would raise."""
    modules = [build_case("odd_corners.c", "-O1"), build_case("attachments.ll")]
    modules += [assemble(random_module(seed)) for seed in range(2)]
    random, settings = np.random.default_rng(0), MlirSettings(budget=3_000)
    for trial in range(200):
        batch = batch_of(modules[trial % len(modules)])
        places = [
            node["first"] + index
            for node in batch.metadata.array[batch.metadata.array["kind"] >= Kind.TUPLE]
            for index in range(node["count"])
            if ROLE_AT[node["layout"], min(index, WIDTH - 1)] >= Role.REFERENCE
        ]
        chosen = random.choice(places, 1 + trial % 7)
        batch.operands.array[chosen] = random.integers(NONE, len(batch.metadata), len(chosen))
        for rows, fields in ((batch.records, "variable scope"), (batch.instructions, "inlined_at")):
            for field in fields.split() if len(rows) else ():
                row = random.integers(len(rows))
                rows.array[field][row] = random.integers(NONE, len(batch.metadata))
        for profile in PROFILES.values():
            result = forecast(subject_of(batch), np.arange(1), profile, settings)
            assert result.totals["steps"][0] <= 3_000 + 100 * len(batch.metadata)

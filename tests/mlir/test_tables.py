"""What a scan stores: verdicts, the ledger, blame, remedies and costs."""

import re

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from bcsurvey.analyses.mlir.spec import EFFECTS
from bcsurvey.bitcode.kinds import Kind
from bcsurvey.config import load_config
from bcsurvey.errors import SurveyError
from support.bitwriter import write_module
from support.mlir import build_case, mlir_tables
from support.mlir_graphs import chain, clique, ladder, random_module
from support.tools import assemble, compile_source, run_tool


def losses_of(data, **settings):
    rows = mlir_tables(data, **settings)["mlir_losses"].rows(named=True)
    return {(row["kind"], row["field"]): (row["effect"], row["count"]) for row in rows}


def test_a_module_without_metadata_is_clean():
    (row,) = mlir_tables(assemble("define void @f() { ret void }"))["mlir"].rows(named=True)
    assert (row["verdict"], row["exact"], row["attributes"], row["losses"]) == ("clean", True, 0, 0)


@pytest.mark.parametrize(
    ("name", "flags", "loss", "effect", "count"),
    [
        ("bitfield.c", [], ("DIDerivedType", "flags: bit-field"), "wrong-values", 2),
        ("recursive_enum.rs", [], ("DICompositeType", "discriminator"), "wrong-values", 1),
        ("enum_values.c", [], ("DIEnumerator", "whole node"), "missing-variables", 2),
        ("unsupported_member.ll", [], ("DICompositeType", "elements"), "missing-variables", 1),
        ("arglist.c", ["-O2"], ("debug record", "argument list"), "missing-variables", 1),
        (
            "namespace_global.cpp",
            [],
            ("DIGlobalVariable", "place in the unit's globals"),
            "missing-variables",
            1,
        ),
        ("tbaa_copy.c", ["-O1"], ("attachment", "tbaa.struct"), "lost-optimisation", 1),
        ("template_virtual.cpp", [], ("DICompositeType", "templateParams"), "cosmetic", 1),
    ],
)
def test_known_losses(name, flags, loss, effect, count):
    assert losses_of(build_case(name, *flags))[loss] == (effect, count)


def test_lost_attachments_are_those_that_mlir_loses():
    data = build_case("attachments.ll")
    imported = run_tool("mlir-translate-22", "--import-llvm", stdin=data)
    texts = (
        run_tool("llvm-dis-22", stdin=data),
        run_tool("mlir-translate-22", "--mlir-to-llvmir", stdin=imported),
    )
    before, after = (re.findall(r" !([a-z][\w.]*) !\d", text.decode()) for text in texts)
    before.append("heapallocsite")  # llvm-dis strips it, along with the debug info.
    lost = {name: before.count(name) - after.count(name) for name in before}
    ledger = {
        field: entry for (kind, field), entry in losses_of(data).items() if kind == "attachment"
    }
    assert {name: count for name, (_, count) in ledger.items()} == {
        name: count for name, count in lost.items() if count
    }
    assert (ledger["range"][0], ledger["kcfi_type"][0]) == ("lost-optimisation", "lost-cfi")


def test_dropped_records_are_those_that_mlir_drops():
    for data in (build_case("record_before_intrinsic.c"), build_case("assign_tracking.c", "-O2")):
        written = run_tool("llvm-dis-22", stdin=data).count(b"#dbg_")
        kept = run_tool("mlir-translate-22", "--import-llvm", stdin=data).count(b"llvm.intr.dbg.")
        assert mlir_tables(data)["mlir"]["dropped_records"].item() == written - kept > 0


def test_the_ledger_leaves_out_what_the_import_does_not_reach():
    source = "struct Mode { unsigned low : 3; }; int plain;"
    data = compile_source(source, "-g", "-fno-eliminate-unused-debug-types")
    (row,) = mlir_tables(data)["mlir"].rows(named=True)
    assert row["input_nodes"] - row["reached_nodes"] >= 2
    assert ("DIDerivedType", "flags: bit-field") not in losses_of(data)


def test_tables_add_up_and_the_ledger_is_ranked():
    tables = mlir_tables(build_case("bitfield.c"))
    (row,) = tables["mlir"].rows(named=True)
    assert tables["mlir_losses"]["count"].sum() == row["losses"]
    for name in ("input_nodes", "reached_nodes", "attributes", "exported_nodes"):
        assert tables["mlir_kinds"][name].sum() == row[name]
    ranks = [EFFECTS.index(effect) for effect in tables["mlir_losses"]["effect"]]
    assert ranks == sorted(ranks)
    assert tables["findings"]["code"].to_list() == ["mlir-wrong-values"]
    costs = dict(
        tables["costs"].filter(migration="mlir-22", basis="exact")["measure", "value"].rows()
    )
    assert costs == {
        name: row[name] for name in ("attributes", "steps", "depth", "exported_composites")
    }


def test_each_static_member_is_named_though_they_share_an_attribute():
    source = "struct A { static int n; } a;\nstruct B { static int n; } b;"
    tables = mlir_tables(compile_source(source, "-g", language="c++"))
    findings = tables["findings"].filter(code="mlir-static-member", severity="error")
    assert sorted(findings["subject", "line"].rows()) == [("A::n", 1), ("B::n", 2)]
    assert tables["mlir_remedies"]["remedy", "verdict"].rows() == [
        ("dwarf-4", "lossy"),
        ("drop-members", "lossy"),
    ]


@pytest.mark.parametrize(
    ("name", "code", "words"),
    [
        ("typedef_cycle.ll", "mlir-unbreakable-cycle", "Loop -> Loop"),
        ("variant_cycle.ll", "mlir-unresolved-cycle", "next"),
        ("tbaa_self_root.ll", "mlir-unsupported-tbaa", "refers to itself"),
        ("tbaa_sized.ll", "mlir-size-aware-tbaa", "unsupported TBAA node format"),
        ("record_before_intrinsic.c", "mlir-dropped-records", "dropped, 2 in all"),
    ],
)
def test_findings_name_the_cause(name, code, words):
    assert words in mlir_tables(build_case(name))["findings"].filter(code=code)["message"].item()


def test_a_newer_producer_is_a_finding_only_for_the_older_profile():
    findings = mlir_tables(assemble(chain(1)), profiles=("19", "22"))["findings"]
    assert findings.filter(code="mlir-newer-producer")["message"].item().startswith("MLIR 19: ")


def test_remedies_forecast_what_is_left():
    sized = build_case("static_member.cpp", "-O1", "-Xclang", "-new-struct-path-tbaa")
    tables = mlir_tables(sized)
    assert tables["mlir"]["verdict"].item() == "import-error"
    after = dict(tables["mlir_remedies"]["remedy", "verdict"].rows())
    assert after == {
        "convert-tbaa": "export-error",
        "dwarf-4": "import-error",
        "drop-members": "import-error",
    }
    skipped = mlir_tables(build_case("record_before_intrinsic.c"))
    assert skipped["mlir"]["dropped_records"].item() == 2
    assert skipped["mlir_remedies"]["remedy", "dropped_records"].rows() == [("convert-records", 0)]


def test_a_clique_is_blamed_on_its_most_copied_type():
    tables = mlir_tables(compile_source(clique(10), "-g"))
    (row,) = tables["mlir"].rows(named=True)
    assert (row["composites"], row["recursive_definitions"]) == (2**9 + 9, 2**8)
    assert (row["self_references"], row["exported_composites"]) == (9, 2**9)
    top = tables["mlir_copies"].row(0, named=True)
    assert (top["name"], top["line"], top["copies"]) == ("S9", 10, 256)
    assert re.fullmatch(r"S9 -> p(\d) -> S\1 -> p9 -> S9", top["cycle"])
    assert tables["findings"]["code", "subject"].rows() == [("mlir-type-copies", "S9")]


def test_a_large_clique_stops_at_the_default_budget():
    tables = mlir_tables(compile_source(clique(45), "-g"))
    (row,) = tables["mlir"].rows(named=True)
    assert (row["verdict"], row["exact"], row["exported_composites"]) == (
        "over-budget",
        False,
        None,
    )
    assert row["references"] < 16_000_000
    assert set(tables["costs"]["basis"]) == {"lower-bound"}
    assert tables["mlir_remedies"]["remedy", "verdict", "exact"].rows() == [
        ("drop-members", "lossy", True)
    ]


def test_counts_past_the_budget_are_lower_bounds():
    data = compile_source(ladder(16), "-g")
    (whole,) = mlir_tables(data)["mlir"].rows(named=True)
    for budget, is_exact in ((50, False), (whole["steps"] - 1, False), (whole["steps"], True)):
        (row,) = mlir_tables(data, budget=budget, budget_per_node=0)["mlir"].rows(named=True)
        assert row["exact"] == is_exact
        for name in ("attributes", "composites", "self_references", "steps", "depth"):
            assert 0 < row[name] <= whole[name]


def test_a_very_long_chain_needs_no_stack_of_ours():
    (row,) = mlir_tables(assemble(chain(20_000)))["mlir"].rows(named=True)
    assert (row["verdict"], row["exact"], row["depth"]) == ("import-crash", True, 20_003)


def test_results_do_not_depend_on_the_batch():
    modules = [assemble(random_module(seed)) for seed in range(4)]
    modules += [build_case("typedef_cycle.ll"), build_case("attachments.ll")]
    settings = {"profiles": ("22", "19", "lossless"), "budget": 2_000}
    together = mlir_tables(*modules, **settings)
    ids = together["mlir"]["module_id"].unique(maintain_order=True)
    for module_id, data in zip(ids, modules, strict=True):
        for name, alone in mlir_tables(data, **settings).items():
            if name != "failures" and not alone.is_empty():
                part = together[name].filter(pl.col("module_id") == module_id)
                assert_frame_equal(part.drop("module_id"), alone.drop("module_id"))


def test_a_configuration_names_only_known_profiles(tmp_path):
    path = tmp_path / "survey.toml"
    path.write_text('[mlir]\nprofiles = ["22", "21"]')
    with pytest.raises(SurveyError, match="no profile '21'; there are 22, 19, lossless"):
        load_config(path)


def test_attachments_in_dead_code_are_not_counted():
    load = "load i8, ptr %p, !noundef !{}"
    text = f"define void @f(ptr %p) {{\n{load}\nret void\ndead: {load}\nret void }}"
    assert losses_of(assemble(text)) == {("attachment", "noundef"): ("lost-optimisation", 1)}


@pytest.mark.parametrize(("version", "is_exact"), [(0, False), (2, True)])
def test_counts_are_lower_bounds_where_llvm_rebuilds_a_variable(version, is_exact):
    data = write_module(metadata=[(Kind.GLOBAL_VARIABLE, version << 1, *[0] * 11)])
    assert mlir_tables(data)["mlir"]["exact"].item() is is_exact

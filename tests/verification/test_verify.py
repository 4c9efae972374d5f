import json
import os
from collections import Counter

import polars as pl
import pytest

from bcsurvey.analyses.mlir.spec import MlirSettings
from bcsurvey.analyses.soundness.spec import SoundnessSettings
from bcsurvey.config import Config
from bcsurvey.errors import SurveyError
from bcsurvey.execution.scan import scan
from bcsurvey.verification.document import document
from bcsurvey.verification.mlir import round_trip
from bcsurvey.verification.tools import Tool, find_tool
from bcsurvey.verification.verify import verify
from support.mlir import build_case
from support.mlir_graphs import clique, ladder
from support.surveys import bcsurvey
from support.tools import assemble, compile_source, tool

UNSUPPORTED_INSTRUCTION = """
define void @f() {
  callbr void asm "", "!i"() to label %a [label %a2]
a: ret void
a2: ret void
}"""


@pytest.fixture(scope="module")
def scanned(tmp_path_factory):
    tool("mlir-translate-22")
    folder = tmp_path_factory.mktemp("verify")
    corpus = folder / "corpus"
    corpus.mkdir()
    for name in ("bitfield.c", "enum_values.c", "static_member.cpp", "typedef_cycle.ll"):
        (corpus / f"{name}.bc").write_bytes(build_case(name))
    (corpus / "callbr.bc").write_bytes(assemble(UNSUPPORTED_INSTRUCTION))
    scan(corpus, folder / "run", workers=1)
    return folder


def verdicts_of(verification):
    rows = verification.comparisons.filter(pl.col("measure").is_in(["verdict", "input"]))
    return {os.path.basename(row["source"]): row for row in rows.rows(named=True)}


def test_forecast_stands_beside_fact(scanned):
    verification = verify(scanned / "run", targets=["mlir"])
    assert verification.passed
    found = {name: (row["fact"], row["outcome"]) for name, row in verdicts_of(verification).items()}
    assert found == {
        "bitfield.c.bc": ("passes", "agrees"),
        "enum_values.c.bc": ("passes", "agrees"),
        "static_member.cpp.bc": ("export-error", "agrees"),
        "typedef_cycle.ll.bc": ("import-crash", "agrees"),
        "callbr.bc": ("import-error", "agrees"),
    }


def test_a_small_sample_draws_on_every_verdict(scanned):
    verification = verify(scanned / "run", sample=3, targets=["mlir"])
    forecasts = {row["forecast"] for row in verdicts_of(verification).values()}
    assert len(forecasts) == 3


def test_a_wrong_count_is_a_difference(scanned, monkeypatch):
    def with_one_more(*arguments):
        trip = round_trip(*arguments)
        return trip._replace(exported=trip.exported and trip.exported + Counter(DICompositeType=1))

    monkeypatch.setattr("bcsurvey.verification.mlir.round_trip", with_one_more)
    differences = verify(scanned / "run", targets=["mlir"]).comparisons.filter(outcome="differs")
    assert differences["measure"].to_list() == ["exported_composites"] * 2


def test_failures_are_grouped_by_their_first_error_line(tmp_path):
    tool("mlir-translate-19")
    calls = {
        "a": "%x = call i64 @llvm.readcyclecounter()",
        "b": "tail call i64 @llvm.readcyclecounter()",
    }
    calls |= {"c": 'call void asm "nop", ""()', "d": 'call void asm "hlt", ""()', "e": ""}
    calls |= {"f": "call i64 @llvm.objectsize.i64.p0(ptr null, i1 0, i1 0, i1 0)"}
    for name, call in calls.items():
        text = f"define void @f() {{ {call}\nret void }}"
        (tmp_path / f"{name}.bc").write_bytes(assemble(text, version=19))
    for name in "gh":  # The error about these begins with the path that the tool was given.
        newer = f"declare void @{name}(ptr captures(none))"
        (tmp_path / f"{name}.bc").write_bytes(assemble(newer))
    config = Config(mlir=MlirSettings(profiles=("19",)))
    run = scan(sorted(tmp_path.iterdir()), tmp_path / "run", workers=1, config=config, only="mlir")
    blocks = document(verify(run), None).blocks
    (table,) = (block for block in blocks if getattr(block, "name", None) == "failures")
    unreadable, *others = table.rows["error", "modules", "differs"].rows()
    assert unreadable[0].startswith("module.bc: error: Unknown attribute kind (N)")
    assert unreadable[1:] == (2, 0)
    assert others == [
        ("unhandled intrinsic: @llvm.readcyclecounter", 2, 0),
        ("unhandled value: ptr asm", 2, 0),
        ("unhandled intrinsic: @llvm.objectsize", 1, 0),
    ]


def test_inputs_that_changed_are_not_compared(tmp_path):
    tool("mlir-translate-22")
    paths = [tmp_path / f"{name}.bc" for name in "abc"]
    for path in paths:
        path.write_bytes(assemble(f"@{path.stem} = global i8 0"))
    run = scan(paths, tmp_path / "run", workers=1)
    paths[0].write_bytes(assemble("@other = global i8 0"))
    paths[1].unlink()
    outcomes = [
        row["outcome"] for _, row in sorted(verdicts_of(verify(run, targets=["mlir"])).items())
    ]
    assert outcomes == ["undecided", "undecided", "agrees"]
    paths[2].unlink()
    with pytest.raises(SurveyError, match="nothing could be verified"):
        verify(run, targets=["mlir"])


def test_without_any_tool_nothing_passes(scanned, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SurveyError, match="mlir-translate-22 is not installed"):
        verify(scanned / "run")


def test_a_tool_without_a_suffix_must_be_of_the_right_release(monkeypatch, tmp_path):
    (tmp_path / "mlir-translate").symlink_to(tool("mlir-translate-19"))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_tool("mlir-translate", 19)
    assert find_tool("mlir-translate", 22) is None


@pytest.mark.parametrize(
    ("source", "seconds", "megabytes", "ending"),
    [(ladder(60), 0.3, 4096, "out of time"), (clique(30), 60, 100, "out of memory")],
    ids=["time", "memory"],
)
def test_limits_stop_the_tool(source, seconds, megabytes, ending, tmp_path):
    bitcode = tmp_path / "module.bc"
    bitcode.write_bytes(compile_source(source, "-g"))
    limited = Tool(tool("mlir-translate-22"), seconds, megabytes << 20)
    assert round_trip(bitcode, limited).last.ending == ending


def test_a_failure_that_was_not_forecast_is_a_difference(tmp_path):
    tool("mlir-translate-22")
    text = "define void @f() { %a = add i32 %a, 1\nret void }"
    (tmp_path / "a.bc").write_bytes(assemble(text, "-disable-verify"))
    for llvm_check, outcome in (("none", "differs"), ("unfamiliar", "agrees")):
        config = Config(soundness=SoundnessSettings(llvm_check))
        run = scan(tmp_path / "a.bc", tmp_path / llvm_check, workers=1, config=config, only="mlir")
        (row,) = verdicts_of(verify(run)).values()
        assert (row["fact"], row["outcome"]) == ("import-error", outcome)
    report = json.loads(bcsurvey("verify", tmp_path / "none", "--format=json", status=1).stdout)
    assert report["passed"] is False

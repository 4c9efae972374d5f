"""`bcsurvey report RUN debug-size`, its advice, and what `diff` says of sizes."""

import subprocess

import pytest

import bcsurvey
from bcsurvey.analyses.debug_size.advice import ADVICE
from support.surveys import tables_of
from support.tools import compile_source, tool

CPP = """
#line 1 "shared.h"
template <int N> struct Box { Box<N - 1> inner; void unused(); };
template <> struct Box<0> { int i; };
struct Built { Built(); int a, b, c; };
struct Keyed { virtual void key(); int a, b, c; };
#line 1 "own.cc"
Box<60> %s; int use(Built built, Keyed keyed) { return built.a + keyed.a; }
"""
RUST = """
pub mod a { pub fn f(v: &mut Vec<String>) -> Option<String> { v.pop() } }
pub mod b { pub fn f(v: &Vec<String>) -> Vec<String> { v.clone() } }
"""


def build(folder, compiler, options):
    folder.mkdir()
    if compiler == "rustc":
        command = [tool(compiler), "--crate-type=lib", "--emit=llvm-bc", *options.split(), "-"]
        subprocess.run(command, input=RUST.encode(), cwd=folder, check=True, capture_output=True)
    else:
        version = compiler.rpartition("-")[2]
        for name in "ab":
            data = compile_source(CPP % name, *options.split(), language="c++", version=version)
            (folder / f"{name}.bc").write_bytes(data)
    return folder


def scanned(folder):
    return bcsurvey.scan(folder, f"{folder}.run", only="debug-size", workers=1)


def advised(run):
    return bcsurvey.report(run, "debug-size").tables["advice"].rows["option"].to_list()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return scanned(build(tmp_path_factory.mktemp("sizes") / "in", "clang++-22", "-g"))


@pytest.mark.parametrize("by", [(), "language", "module"])
def test_totals_agree(run, by):
    tables = bcsurvey.report(run, "debug-size", by=by, top=3).tables
    whole = tables["debug_size"].total
    assert tables["blocks"].total["bytes"] == whole["size_bytes"]
    assert tables["contents"].total["bytes"] == pytest.approx(whole["debug_bytes"], abs=2)
    assert tables["types"].total["bytes"] == whole["type_bytes"]
    assert whole["redundant_bytes"] == pytest.approx(whole["type_bytes"] / 2, rel=0.02)
    for name in ("types", "headers", "type_families"):
        assert tables[name].total["redundant_bytes"] == whole["redundant_bytes"]


def test_copies_and_families(run):
    tables = bcsurvey.report(run, "debug-size").tables
    assert set(tables["types"].rows["copies"]) == {2}
    assert tables["type_families"].rows.select("family", "copies").rows() == [("Box<...>", 122)]
    assert tables["headers"].rows["header"][0] == "shared.h"
    assert "What its debug info takes" in str(bcsurvey.explain(run, "Box<7>"))
    assert advised(run) == ["-gomit-unreferenced-methods", "-gline-tables-only"]


def test_diff_shows_what_grew(run, tmp_path):
    grown = scanned(build(tmp_path / "in", "clang++-22", "-g -fstandalone-debug"))
    changes = dict(bcsurvey.diff(run, grown).metrics.select("metric", "change").rows())
    assert changes["debug_size.debug_types"] == 4
    assert changes["debug_size.debug_bytes"] > changes["bitcode_sizes.DIDerivedType"] > 0


@pytest.mark.parametrize("advice", ADVICE, ids=lambda advice: advice.option)
def test_each_option_saves(advice, tmp_path):
    def debug_bytes(folder):
        modules = [path.read_bytes() for path in folder.iterdir()]
        return tables_of(*modules, only=("debug-size",))["debug_size"]["debug_bytes"].sum()

    before = build(tmp_path / "before", advice.compiler, advice.before)
    after = build(tmp_path / "after", advice.compiler, f"{advice.before} {advice.option}")
    assert debug_bytes(after) < debug_bytes(before)
    # Constructor homing is advised only for compilers that are older than any here.
    assert (advice.option in advised(scanned(before))) == ("homing" not in advice.option)

"""The figures and hashes of functions, against `llvm-dis` and `llvm-nm`.

`BCSURVEY_TEST_CORPUS=DIR` adds every `.bc` file under DIR.
"""

import os
import re
from collections import Counter
from pathlib import Path

import polars as pl
import pytest

from support.function_text import functions_of
from support.surveys import tables_of
from support.tools import assemble, compile_source, run_tool

CASES = Path(__file__).parents[1] / "cases" / "bitcode"
CORPUS = os.environ.get("BCSURVEY_TEST_CORPUS")


def on_cycles(functions):
    def reaches_itself(name):
        seen, waiting = set(), [name]
        while waiting and name not in seen:
            new = (functions[waiting.pop()].callees.keys() & functions.keys()) - seen
            seen |= new
            waiting += new
        return name in seen

    return set(filter(reaches_itself, functions))


def check(data, version=None):
    """Gives the pairs of a hash and the normalised text that it stands for."""
    tables = tables_of(data, only=("census", "code"))
    if version is None:  # The oldest tools that can read a module upgrade the least of it.
        writer = int(re.search(r"\d+", tables["modules"]["producer"].item())[0])
        version = min(each for each in (14, 19, 22) if each >= writer)
    theirs, ours = functions_of(data, version), tables["functions"].to_dicts()
    assert [row["name"] for row in ours] == list(theirs)
    recursive = on_cycles(theirs)
    for row, function in zip(ours, theirs.values(), strict=True):
        opcodes = function.opcodes
        expected = {
            "linkage": function.linkage,
            "blocks": function.blocks,
            "instructions": opcodes.total(),
            "loads": opcodes["load"],
            "stores": opcodes["store"],
            "calls": opcodes["call"] + opcodes["invoke"] + opcodes["callbr"],
            "tagged_accesses": function.tagged_accesses,
            "recursive": row["name"] in recursive,
        }
        assert row == row | expected
    opcodes = sum((function.opcodes for function in theirs.values()), Counter())
    assert dict(tables["opcodes"].select("opcode", "count").rows()) == opcodes
    check_calls(tables, theirs)
    check_symbols(tables["functions"], data, version)
    return {(row["body_hash"], theirs[row["name"]].digest) for row in ours}


def check_calls(tables, theirs):
    names = dict(tables["functions"].select("function_id", "name").rows())
    calls = tables["calls"].select("src", "dst", "callee", "count").rows()
    assert {(names[src], callee or names[dst]): count for src, dst, callee, count in calls} == {
        (name, callee): count
        for name, function in theirs.items()
        for callee, count in function.callees.items()
        if not callee.startswith("llvm.")
    }


def check_symbols(functions, data, version):
    """llvm-nm lists aliases as it does functions, and a weak variable as a weak function."""
    listing = run_tool(f"llvm-nm-{version}", "--defined-only", "-", stdin=data).decode()
    listed = {line.split(maxsplit=2)[2]: line.split()[1] for line in listing.splitlines()}
    letters = {"external": "T", "internal": "t"}
    visible = functions.filter(~pl.col("linkage").is_in(["private", "available_externally"]))
    for name, linkage in visible.select("name", "linkage").rows():
        assert listed[name.removeprefix("\x01")] == letters.get(linkage, "W")


def check_one_to_one(pairs):
    assert len(pairs) == len({ours for ours, _ in pairs}) == len({text for _, text in pairs})


@pytest.mark.parametrize(("version", "level"), [(14, "-O0"), (22, "-O2")])
def test_real_code(version, level):
    source = (CASES / "containers.cpp").read_text()
    plain, described = (
        check(compile_source(source, level, *flags, language="c++", version=version), version)
        for flags in ([], ["-g", "-fno-discard-value-names"])
    )
    check_one_to_one(plain | described)
    assert plain == described


def test_every_instruction():
    check_one_to_one(check(assemble((CASES / "instructions.ll").read_text()), 22))


if CORPUS:

    def test_corpus():
        pairs = set().union(*(check(path.read_bytes()) for path in Path(CORPUS).rglob("*.bc")))
        check_one_to_one(pairs)

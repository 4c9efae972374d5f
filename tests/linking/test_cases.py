"""Each fault of `cases/linking` is found, and each cure that the plan prints is tried."""

# ruff: noqa: E501 (a case is easier to read on one line)

import csv
import re
from pathlib import Path

import pytest

import bcsurvey
from bcsurvey.reports.formats import render
from support.linking import build, findings, link, output, scan
from support.surveys import bcsurvey as command
from support.tools import run_tool

CASES = Path(__file__).parents[1] / "cases" / "linking"
MISMATCH, ODR = "link-type-mismatch", "link-odr-violation"


def case(name):
    return {path.name: path.read_text() for path in sorted(CASES.glob(f"{name}_*"))}


def cures(run):
    rows = bcsurvey.report(run, "linking").tables["link_cures"].rows
    return [(Path(path).stem, cure) for path, cure in rows.select("object", "cure").rows()]


def assert_cured(folder, objects, prints=None):
    assert findings(scan(folder)) == []
    if prints is None:
        assert link(objects).returncode == 0
    else:
        assert output(objects) == prints


@pytest.mark.parametrize(
    ("name", "subject", "words", "wrong", "right", "prints"),
    [
        ("extern_bound", "shelves", "`[3 x i32]` here, and defined as `[2 x i32]`", "shelves[3]", "shelves[2]", "3"),
        ("extern_width", "budget", "`i32` here, and defined as `i64`", "extern int budget", "extern long long budget", None),
        ("signature", "step_back", "`i64 (i64, i32)` here, and defined as `i64 (i64, i64)`", "int by", "long by", "7"),
        ("convention", "announce", "preserve_mostcc", "void announce", "__attribute__((preserve_most)) void announce", "7"),
    ],
)  # fmt: skip
def test_a_declaration_against_its_definition(tmp_path, name, subject, words, wrong, right, prints):
    sources = case(name)
    build(tmp_path, sources, "-O2", "-g")
    run = scan(tmp_path)
    (found,) = findings(run)
    assert (found["code"], found["severity"], found["subject"]) == (MISMATCH, "error", subject)
    assert words in found["message"]
    assert re.search(rf"{name}_lib\.c:\d", found["message"])
    ((culprit, cure),) = cures(run)
    assert culprit == f"{name}_main"
    assert re.fullmatch(rf"declare `{subject}` as .*{name}_lib.c does", cure)

    sources[f"{culprit}.c"] = (
        sources[f"{culprit}.c"].replace(wrong, right).replace("= &budget", "= 0")
    )
    assert_cured(tmp_path, build(tmp_path, sources, "-O2"), prints)


@pytest.mark.parametrize(
    ("name", "flags", "subject", "severity", "words"),
    [
        ("odr_layout", "-O2 -g", "Ticket", "error", "member 3 is missing here and `stamp: int at byte 8`"),
        ("odr_layout", "-O2", "Ticket", "warning", "weaker evidence, from TBAA"),
        ("odr_layout", "-O0", "Ticket", "warning", "weaker evidence, from IR types"),
        ("odr_virtual", "-O2", "vtable for Gauge", "error", "`{[3 x ptr]}` here, and defined as `{[4 x ptr]}`"),
        ("odr_virtual", "-O2 -g", "Gauge", "error", "`virtual read in slot 0` here and `virtual trace in slot 0`"),
        ("odr_inline", "-O2", "capacity()", "warning", "two bodies, which differ in a constant (weaker"),
        ("odr_inline", "-O2 -g", "capacity()", "warning", "two bodies, from two places"),
    ],
)  # fmt: skip
def test_the_one_definition_rule(tmp_path, name, flags, subject, severity, words):
    main, lib = reversed(case(name).values())
    build(tmp_path, {"a.cpp": lib, "b.cpp": main}, *flags.split())
    run = scan(tmp_path)
    (found,) = (each for each in findings(run) if each["subject"] == subject)
    assert (found["code"], found["severity"], found["key"]) == (ODR, severity, "b.o")
    assert words in found["message"]
    ((culprit, cure),) = cures(run)  # One cause, however many definitions it splits.
    assert culprit == "b"
    assert "rename" in cure


@pytest.mark.parametrize("cure", ["rename", "unnamed namespace"])
def test_two_things_of_one_name_are_cured_by_telling_them_apart(tmp_path, cure):
    sources = case("odr_inline")
    assert output(build(tmp_path, sources, "-O2")) != "64 8"
    text = sources["odr_inline_main.cpp"]
    sources["odr_inline_main.cpp"] = (
        re.sub(r"\bcapacity", "own", text)
        if cure == "rename"
        else text.replace("__attr", "namespace { __attr").replace("int library_", "} int library_")
    )
    assert_cured(tmp_path, build(tmp_path, sources, "-O2", "-g"), "64 8")


def test_one_header_under_two_macros_is_cured_by_rebuilding_the_fewest(tmp_path):
    header = "struct S {\n#ifdef WIDE\nlong pad;\n#endif\nint v; }; struct T { S s; };"
    sources = {
        "s.h": header,
        "get.cpp": '#include "s.h"\nint get(T *t) { return t->s.v; }',
        "main.cpp": '#include "s.h"\n#include <stdio.h>\nint get(T *); void set(T *);\n'
        'T t; int main() { set(&t); printf("%d", get(&t)); }',
    }
    odd = {"set.cpp": '#include "s.h"\nvoid set(T *t) { t->s.v = 7; }'}
    objects = build(tmp_path, sources, "-g") + build(tmp_path, odd, "-g", "-DWIDE")
    assert output(objects) != "7"
    run = scan(tmp_path)
    assert cures(run) == [("set", "rebuild with the macros and options of get.o")]
    plan = str(bcsurvey.report(run, "linking"))
    assert "1. `S` and 1 more have two definitions" in plan
    assert "set(T*)" in plan
    assert plan.count("s.h:1 in") == 2
    build(tmp_path, odd, "-g")
    assert_cured(tmp_path, objects, "7")


@pytest.mark.parametrize(
    ("name", "flags", "lib_flags", "subject", "refusal"),
    [
        ("flags", "-O2", "-fshort-wchar", "wchar_size", "conflicting values"),
        ("split", "-O2 -flto=thin", "-fvisibility=hidden -fwhole-program-vtables", "EnableSplitLTOUnit", "inconsistent LTO Unit"),
    ],
)  # fmt: skip
def test_flags_that_stop_the_link(tmp_path, name, flags, lib_flags, subject, refusal):
    lib, main = ({file: text} for file, text in case(name).items())
    objects = build(tmp_path, lib, *flags.split(), *lib_flags.split()) + build(
        tmp_path, main, *flags.split()
    )
    assert refusal in link(objects).stderr
    run = scan(tmp_path)
    (found,) = findings(run)
    assert (found["code"], found["severity"], found["subject"]) == (
        "link-flag-conflict",
        "error",
        subject,
    )
    ((culprit, cure),) = cures(run)
    assert culprit == f"{name}_main"
    build(tmp_path, main, *flags.split(), cure.split("`")[1])
    assert_cured(tmp_path, objects)


def test_data_layouts(tmp_path):
    sources = case("layout")
    build(tmp_path, sources)
    run = scan(tmp_path)
    (found,) = findings(run)
    assert (found["code"], found["key"]) == ("link-data-layout", "layout_lib.o")
    assert "the alignment of `i64` 4 here and 8 there" in found["message"]
    ((_, cure),) = cures(run)
    sources["layout_lib.ll"] = re.sub(
        "target datalayout.*", cure.split("`")[1], sources["layout_lib.ll"]
    )
    assert_cured(tmp_path, build(tmp_path, sources))


@pytest.mark.parametrize("cure", ["strip", "locate"])
def test_a_call_without_a_location(tmp_path, cure):
    sources = case("no_location")
    objects = build(tmp_path, sources, "-O1", "-g")
    with pytest.raises(AssertionError, match="must have a !dbg location"):
        run_tool("llvm-link-22", *objects, "-o", "-")
    run = scan(tmp_path)
    (found,) = findings(run)
    assert (found["code"], found["subject"], found["file"]) == (
        "link-call-without-location",
        "halve",
        "main.toy",
    )
    assert "`main`" in found["message"]
    assert "opt --strip-debug" in cures(run)[0][1]
    if cure == "strip":
        objects[1].write_bytes(run_tool("opt-22", "--strip-debug", objects[1], "-o", "-"))
    else:
        located = sources["no_location_main.ll"].replace("(i32 0)", "(i32 0), !dbg !5")
        build(tmp_path, {"no_location_main.ll": located})
    run_tool("llvm-link-22", *objects, "-o", "-")
    assert_cured(tmp_path, objects)


def test_the_gate_fails_and_a_script_can_read_the_plan(tmp_path):
    objects = build(tmp_path, case("signature"), "-O2")
    run = scan(tmp_path)
    link_line = "Link the program of signature_main.o, which needs `step_back` from there At risk"
    assert link_line in " ".join(str(bcsurvey.report(run, "linking")).split())
    assert "step_back" in command("check", run.path, "--only", "linking", status=1).stdout
    printed = re.search(
        r"cure: bcsurvey (.*?csv)", " ".join(str(bcsurvey.report(run, "linking")).split())
    )
    (row,) = csv.DictReader(command(*printed[1].split()).stdout.splitlines())
    assert (row["object"], row["code"]) == (str(objects[1]), MISMATCH)


def test_the_plan_does_not_depend_on_the_order_of_rows(tmp_path, monkeypatch):
    """This module is on both sides of its conflict, so its two rows differ only in their words."""
    run = bcsurvey.scan(CASES.parent / "tbaa" / "tbaa_mixed_probe.ll", tmp_path, workers=1)
    rows, stored = run.table("link_causes").collect(), run.table
    assert rows["difference"].n_unique() > rows["subject"].n_unique()

    def plan(causes):
        monkeypatch.setattr(
            run, "table", lambda name: causes.lazy() if name == "link_causes" else stored(name)
        )
        return render(bcsurvey.report(run, "linking"))

    assert plan(rows) == plan(rows.reverse())

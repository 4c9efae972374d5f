"""Alias answers agree with `opt`'s."""

import itertools
import random

import pytest

from bcsurvey import SurveyError
from bcsurvey.inspection.tbaa import read_tbaa
from support.surveys import tables_of
from support.tbaa import CASES, FRONT_END_ONLY, SIZE_AWARE, Text, opt_answers, probe
from support.tbaa_trees import FORMATS, Hierarchy
from support.tools import assemble, compile_source


def loaded(bitcode, folder):
    (folder / "probe.bc").write_bytes(bitcode)
    return read_tbaa(folder / "probe.bc")


def assert_agrees(bitcode, folder):
    tbaa, theirs = loaded(bitcode, folder), opt_answers(bitcode)
    tags = [instruction.tag for instruction in tbaa.instructions]
    pairs = itertools.combinations(range(len(tags)), 2)
    assert {(i, j): tbaa.may_alias(tags[i], tags[j]) for i, j in pairs} == theirs
    summary = tables_of(bitcode, only=["tbaa", "tbaa-conflicts"])["tbaa"].row(0, named=True)
    assert summary["pairs"] == len(theirs)
    assert summary["separated_pairs"] == sum(not answer for answer in theirs.values()) > 0
    return summary


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("seed", range(6))
def test_generated_trees(form, seed, tmp_path):
    tree = Hierarchy(random.Random(seed), form, tags=60)
    assert assert_agrees(tree.bitcode(), tmp_path)["format"] == form


@pytest.mark.parametrize("flags", [(), SIZE_AWARE])
def test_what_clang_writes(flags, tmp_path):
    source = (CASES / "tbaa_shapes.cpp").read_text()
    text = Text(compile_source(source, *FRONT_END_ONLY, *flags, language="c++"))
    assert_agrees(assemble(probe(text.tags, text.definitions(text.tags))), tmp_path)


def test_two_formats_under_one_root(tmp_path):
    bitcode = assemble((CASES / "tbaa_mixed_probe.ll").read_text())
    assert assert_agrees(bitcode, tmp_path)["format"] == "mixed"


def test_the_api_takes_tags_ids_and_none(tmp_path):
    source = "struct s { int a, b; }; void f(struct s *p) { p->a = 1; p->b = 2; }"
    tbaa = loaded(compile_source(source, "-O1"), tmp_path)
    first, second = tbaa.instructions
    assert (first.function, first.position, second.tag[1:4]) == ("f", 0, ("s", "int", 4))
    assert not tbaa.may_alias(first.tag, second.tag.tag_id)
    assert tbaa.may_alias(first.tag, None)
    with pytest.raises(SurveyError, match="not a tag of this module"):
        tbaa.may_alias(first.tag, 10**6)


def test_a_parent_cycle_separates_nothing(tmp_path):
    definitions = """
        !0 = !{!8, !8, i64 0, i64 4}
        !1 = !{!9, !9, i64 0, i64 4}
        !8 = !{!9, i64 4, !"a"}
        !9 = !{!8, i64 4, !"b"}"""
    tbaa = loaded(assemble(probe(["!0", "!1"], definitions)), tmp_path)
    assert tbaa.may_alias(*tbaa.tags)


def flat_function(types, repeats):
    nodes = "".join(
        f'!{2 * n + 1} = !{{!"t{n}", !0, i64 0}}\n'
        f"!{2 * n + 2} = !{{!{2 * n + 1}, !{2 * n + 1}, i64 0}}\n"
        for n in range(types)
    )
    stores = "".join(f"store i8 0, ptr %p, !tbaa !{2 * n + 2}\n" for n in range(types)) * repeats
    text = f'define void @f(ptr %p) {{\n{stores}ret void\n}}\n!0 = !{{!"root"}}\n{nodes}'
    return tables_of(assemble(text), only=["tbaa", "tbaa-conflicts"])["tbaa"].row(0, named=True)


def test_a_huge_function_is_counted_exactly():
    summary = flat_function(types=3, repeats=40_000)
    assert (summary["separated_pairs"], summary["exact"]) == (3 * 40_000**2, True)


def test_too_many_distinct_tags_give_a_lower_bound():
    summary = flat_function(types=8000, repeats=1)
    assert not summary["exact"]
    assert 0 < summary["separated_pairs"] < summary["pairs"]

"""The sizes of a migration plan, against those that clang writes in the size-aware format."""

import random

import pytest

from bcsurvey.models.tbaa.model import Basis
from bcsurvey.models.tbaa.sizes.builtins import BUILTINS, builtin_sizes
from support.surveys import tables_of
from support.tbaa import CASES, FRONT_END_ONLY, SIZE_AWARE, Text, judged_sizes
from support.tbaa_sources import random_source
from support.tools import compile_source

LAYOUTS = (CASES / "layouts.cpp").read_text()
TARGETS = ("x86_64-linux-gnu", "aarch64-linux-gnu", "x86_64-w64-mingw32", "i686-linux-gnu")


def compared(source, *flags, language="c++", optimise=FRONT_END_ONLY):
    """For each size: the name of its type, its basis, and whether it is right."""
    truth = compile_source(source, *FRONT_END_ONLY, *flags, *SIZE_AWARE, language=language)
    return judged_sizes(compile_source(source, *optimise, *flags, language=language), Text(truth))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_awkward_layouts(target, debug):
    source = LAYOUTS.replace("__int128", "long long") if "i686" in target else LAYOUTS
    sizes = compared(source, debug, f"--target={target}")
    assert len(sizes) > 70
    wrong = {(name, basis) for name, basis, is_right in sizes if not is_right}
    assert all(basis != "known" for _, basis in wrong)
    # A zero-length array shares its offset. Only debug info tells one `Array` from the other.
    hard = {"_ZTS3Gap"} if debug == "-g" else {"_ZTS3Gap", "_ZTS5ArrayIsLi3EE", "_ZTS5ArrayIlLi5EE"}
    assert {name for name, _ in wrong} <= hard


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_nothing_known_is_wrong_after_optimisation(debug):
    sizes = compared(LAYOUTS, debug, optimise=["-O2"])
    assert {is_right for _, basis, is_right in sizes if basis == "known"} == {True}


@pytest.mark.parametrize("language", ["c", "c++"])
@pytest.mark.parametrize("target", ["x86_64-linux-gnu", "armv7-linux-gnueabihf"])
@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_random_structs(language, target, debug):
    source = random_source(random.Random(5), language, structs=60)
    sizes = compared(source, debug, f"--target={target}", language=language)
    wrong = [basis for _, basis, is_right in sizes if not is_right]
    assert len(sizes) > 250
    assert "known" not in wrong
    assert len(wrong) <= (0 if debug == "-g" else 0.01 * len(sizes))


def test_one_old_node_for_two_structs_is_a_guess():
    sizes = compared((CASES / "tbaa_one_old_two_new.c").read_text(), "-g", language="c")
    assert {basis for _, basis, is_right in sizes if not is_right} == {"guessed"}


@pytest.mark.parametrize(
    ("triple", "layout", "name", "expected"),
    [
        ("x86_64-pc-linux-gnu", "e-p270:32:32-i64:64", "long", (8, Basis.KNOWN)),
        ("x86_64-pc-windows-msvc", "e-i64:64", "long", (4, Basis.KNOWN)),
        ("armv7-linux-gnueabi", "e-p:32:32", "any pointer", (4, Basis.KNOWN)),
        ("amdgcn-amd-amdhsa", "e-p:64:64-p3:32:32", "any pointer", (8, Basis.INFERRED)),
        ("avr", "e-p:16:8", "double", (8, Basis.GUESSED)),
        ("", "", "any pointer", (8, Basis.INFERRED)),
    ],
)
def test_what_a_target_settles(triple, layout, name, expected):
    assert builtin_sizes(triple, layout)[BUILTINS.index(name)] == expected


UNION = "union u { int i; char c[9]; }; struct s { int n; union u u; };"
ARRAY = "struct s { int n; int v[9]; };"


@pytest.mark.parametrize(
    ("types", "flags", "advice"),
    [
        ("struct s { int n; long m; };", ["-O2"], "convert"),
        (UNION, ["-O2"], "rebuild-with-g"),
        (UNION, ["-O2", "-g"], "convert"),
        (ARRAY, ["-O2", "-g"], "recompile"),
        (UNION, ["-O2", "-g", "-flto=thin"], "convert"),
        (ARRAY, ["-O2", *SIZE_AWARE], "convert"),
    ],
)
def test_advice(types, flags, advice):
    bitcode = compile_source(types + "void f(struct s *p) { p->n = 1; }", *flags)
    plan = tables_of(bitcode, only=["tbaa", "tbaa-conflicts"])["tbaa_plans"].row(0, named=True)
    assert plan["advice"] == advice
    assert plan["to"] == ("struct-path" if SIZE_AWARE[1] in flags else "size-aware")


def test_structs_that_hold_arrays_are_marked_with_their_accesses():
    source = ARRAY + "struct t { int n; }; void f(struct s *p, struct t *q) { p->n = q->n; }"
    types = tables_of(compile_source(source, *FRONT_END_ONLY), only=["tbaa", "tbaa-conflicts"])[
        "tbaa_types"
    ]
    assert types.filter(types["array_fields"] > 0).select("name", "accesses").rows() == [("s", 1)]

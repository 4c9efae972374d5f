"""A global that is stored and loaded through tags that cannot alias."""

import pytest

from support.surveys import bcsurvey as command
from support.tbaa import SIZE_AWARE, Text
from support.tbaa_links import build, concluded
from support.tools import assemble

TYPES = """struct a { int x, y; }; struct b { int x, y; }; struct outer { long l; struct a a; };
union u { int i; float f; };"""


def pair(variable, store, load, *flags, version=22):
    storing = f"{TYPES} {variable}; void put(void) {{ {store} = 1; }}"
    loading = (
        f"{TYPES} extern {variable}; void put(void);\nint main(void) {{ put(); return {load}; }}"
    )
    return [build(source, *flags, version=version) for source in (storing, loading)]


def punned(*modules):
    findings = concluded(*modules)["findings"].filter(code="link-tbaa-global")
    return findings.select("module", "subject").rows()


@pytest.mark.parametrize(("flags", "version"), [((), 22), (SIZE_AWARE, 22), ((), 14)])
@pytest.mark.parametrize(
    ("variable", "store", "load", "is_punned"),
    [
        ("int g", "g", "*(float *)&g", True),
        ("int g[4]", "g[2]", "((float *)g)[2]", True),
        ("int g[4]", "g[2]", "((float *)g)[1]", False),
        ("struct a g", "g.y", "((struct b *)&g)->y", True),
        ("struct outer g", "g.a.y", "((struct a *)((char *)&g + 8))->y", False),
        ("struct a g", "g.y", "((int *)&g)[1]", False),
        ("int g", "g", "*(char *)&g", False),
        ("union u g", "g.i", "g.f", False),
    ],
)
def test_tags_of_one_global(variable, store, load, is_punned, flags, version):
    modules = pair(variable, store, load, *flags, version=version)
    assert punned(*modules) == [(1, "g")] * is_punned


def test_the_finding_and_its_cure():
    storing, loading = pair("int g", "g", "*(float *)&g", "-g")
    tables = concluded(storing, loading)
    assert "loaded as float in main, and stored as int in put" in tables["findings"]["message"][0]
    (row,) = tables["link_causes"].select("line", "other_line", "cure").rows()
    assert row == (3, 2, "rebuild with `-fno-strict-aliasing`")
    assert punned(storing, pair("int g", "g", "*(float *)&g", "-fno-strict-aliasing")[1]) == []


def test_storage_may_hold_one_type_after_another():
    uses = "".join(
        f"void put_{t}({t} v) {{ *({t} *)g = v; }} {t} get_{t}(void) {{ return *({t} *)g; }}"
        for t in ("int", "float")
    )
    assert punned(build("_Alignas(8) char g[8];" + uses)) == []
    assert punned(build("int g[2];" + uses)) == [(0, "g")]


def test_local_variables_of_one_name_are_two():
    modules = [
        build(f"static {t} g; void put_{t}({t} v) {{ g = v; }} {t} get_{t}(void) {{ return g; }}")
        for t in ("int", "float")
    ]
    assert punned(*modules) == []


def test_the_cure_takes_the_side_with_fewer_objects():
    storing = "int g; void put(void) { g = 1; }"
    loading = [build(f"extern int g; int {f}(void) {{ return *(float *)&g; }}") for f in "ab"]
    plan = concluded(build(storing), *loading, all=("*",))["link_causes"]
    assert plan.drop_nulls("cure")["module"].to_list() == [0]
    cured = concluded(build(storing, "-fno-strict-aliasing"), *loading, all=("*",))
    assert cured["findings"].is_empty()


def test_two_formats_are_one_cause():
    storing, loading = pair("int g", "g", "g")[0], pair("int g", "g", "g", *SIZE_AWARE)[1]
    assert set(concluded(storing, loading)["findings"]["code"]) == {"tbaa-link-conflict"}


def test_functions_without_names():
    module = build("int g; void put(void) { g = 1; } float get(void) { return *(float *)&g; }")
    text = Text(module).text.replace("@put", "@0").replace("@get", "@1")
    assert "loaded as float in (unnamed)" in concluded(assemble(text))["findings"]["message"][0]


@pytest.mark.parametrize("only", ["linking", "tbaa"])
def test_a_punned_global_fails_the_gate(tmp_path, only):
    for name, module in zip("ab", pair("float g", "g", "*(int *)&g"), strict=True):
        (tmp_path / f"{name}.o").write_bytes(module)
    run = tmp_path / "run"
    command("scan", tmp_path / "a.o", tmp_path / "b.o", "-o", run, "--only", only, "--workers", "1")
    assert "link-tbaa-global" in command("check", run, "--only", only, status=1).stdout

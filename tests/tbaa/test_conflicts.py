"""Each pair of builds that miscompiles is an error, and its safe twin is not."""

import functools
import random

import polars as pl
import pytest

from bcsurvey.analyses.registry import TABLES
from bcsurvey.analyses.survey import module_id
from bcsurvey.analyses.tbaa.spec import TbaaSettings
from bcsurvey.analyses.tbaa_conflicts.corpus import conclude
from bcsurvey.analyses.tbaa_conflicts.link_groups import target_of
from bcsurvey.config import Config
from bcsurvey.conversion.convert import convert_tbaa
from support.surveys import tables_of
from support.tbaa import CASES, SIZE_AWARE, linked_output
from support.tbaa_sources import random_source
from support.tools import compile_source

NO_POINTER_TBAA = ("-fno-pointer-tbaa",)


@functools.cache
def build(source, *flags, version=22, language="c"):
    text = (CASES / source).read_text() if source.endswith(".c") else source
    return compile_source(text, "-O2", *flags, version=version, language=language)


def concluded(*modules, packages=None, **link_groups):
    tables = tables_of(*modules, only=["census", "tbaa"])
    if packages:
        tables["modules"] = tables["modules"].with_columns(package=pl.Series(packages))
    stored = {name: rows.lazy() for name, rows in tables.items() if not TABLES[name].is_graph}
    config = Config(tbaa=TbaaSettings(link_groups))
    return {name: rows.collect() for name, rows in conclude(stored.__getitem__, config)}


def causes(*modules, **options):
    conflicts = concluded(*modules, **options).get("tbaa_conflicts")
    return set() if conflicts is None else set(conflicts.select("severity", "cause").rows())


@pytest.mark.parametrize(
    ("case", "main_flags", "lib_flags", "lib_version", "cause"),
    [
        ("mixed", (), (), 22, None),
        ("mixed", SIZE_AWARE, SIZE_AWARE, 22, None),
        ("mixed", (), (), 14, None),
        ("mixed", (), SIZE_AWARE, 22, "format"),
        ("versions", (), (), 22, None),
        ("versions", (), (), 19, "pointer-tbaa"),
        ("versions", (), (), 14, "pointer-tbaa"),
        ("versions", (), NO_POINTER_TBAA, 22, "pointer-tbaa"),
        ("versions", ("-g",), ("-g", *NO_POINTER_TBAA), 22, "pointer-tbaa"),
        ("versions", NO_POINTER_TBAA, (), 19, None),
        ("versions", SIZE_AWARE, SIZE_AWARE, 19, "pointer-tbaa"),
    ],
)
def test_flagged_exactly_when_it_miscompiles(case, main_flags, lib_flags, lib_version, cause):
    main = build(f"{case}_main.c", *main_flags)
    lib = build(f"{case}_lib.c", *lib_flags, version=lib_version)
    assert linked_output(main, lib) == ("1" if cause else "7")
    assert causes(main, lib) == ({("error", cause)} if cause else set())


def test_c_and_cxx_have_different_roots():
    source = (CASES / "versions_lib.c").read_text().replace("void", 'extern "C" void')
    modules = build("versions_main.c"), build(source, version=19, language="c++")
    assert (linked_output(*modules), causes(*modules)) == ("7", set())


def test_a_finding_shows_both_sides():
    old = build("versions_lib.c", version=19)
    findings = concluded(build("versions_main.c"), old, old)["findings"]
    assert findings.select("code", "severity", "subject").rows() == 3 * [
        ("tbaa-link-conflict", "error", "bag (Simple C/C++ TBAA)")
    ]
    for message in findings["message"]:
        for part in (
            *("bag { 0: p1 int, 8: int } (0.bc, by", "bag { 0: any pointer, 8: int } (1.bc and 1"),
            *("version 22", "version 19", "bag at offset 0", "pointer TBAA"),
        ):
            assert part in message


def test_a_finding_says_when_void_pointers_would_look_the_same():
    main, hint = build("versions_main.c"), "`void *`"
    flagged, old = build("versions_lib.c", *NO_POINTER_TBAA), build("versions_lib.c", version=19)
    assert hint in concluded(main, flagged)["findings"]["message"][0]
    assert hint not in concluded(main, old)["findings"]["message"][0]


def setter(definition, name="struct s"):
    return f"{definition}; void set({name} *p) {{ p->n = 1; }}"


@pytest.mark.parametrize(
    ("definition", "name", "version", "language", "cause"),
    [
        ("typedef struct { int *p; int n; } s", "s", 19, "c", "pointer-tbaa"),
        (
            "struct t { char **p; }; struct s { struct t t; int n; }",
            "struct s",
            19,
            "c",
            "pointer-tbaa",
        ),
        ("enum e { a }; struct s { enum e e; int n; }", "struct s", 14, "c", "compiler-version"),
        ("struct b { int m; }; struct s : b { int n; }", "s", 14, "c++", "compiler-version"),
    ],
)
def test_other_differences_that_compilers_make(definition, name, version, language, cause):
    source = setter(definition, name)
    modules = [build(source, version=each, language=language) for each in (22, version)]
    assert causes(*modules) == {("error", cause)}


@pytest.mark.parametrize(
    ("one", "other", "flags", "version"),
    [
        ("int *p; int n;", "float *p; int n;", (), 22),
        ("int m; int n;", "char m; int n;", (), 22),
        ("int m; int n;", "char m; int n;", (), 19),
        ("int m; int n;", "char m; int n;", ("-g",), 14),
        ("int *p; int n;", "void *p; int n;", ("-g",), 22),
        ("int *p; int n; int *q;", "void *p; int n; int *q;", (), 22),
        ("int *p; int n; int m;", "int *p; int n; float m;", (), 19),
        ("int n;", "long m; int n;", (), 19),
    ],
)
def test_unrelated_c_structs_are_no_error(one, other, flags, version):
    first = build(setter(f"struct s {{ {one} }}"), *flags)
    second = build(setter(f"struct s {{ {other} }}"), *flags, version=version)
    assert causes(first, second) == {("note", "different-definitions")}


def test_a_broken_one_definition_rule_is_a_warning():
    sources = [setter(f"struct s {{ {member} m; int n; }}") for member in ("int", "float")]
    modules = [build(source, language="c++") for source in sources]
    assert causes(*modules) == {("warning", "different-definitions")}


@pytest.mark.parametrize("head", ["int main()", "static int f()"])
def test_local_classes_of_one_name_are_unrelated(head):
    body = "{ struct s { MEMBER m; int n; } *p = (s *)at; p->n = 1; return 0; }"
    source = f"extern void *at; {head} {body} auto kept = &{head.split()[-1][:-2]};"
    modules = [build(source.replace("MEMBER", each), language="c++") for each in ("int*", "void*")]
    assert causes(*modules) == {("note", "different-definitions")}


@pytest.mark.parametrize(
    ("member", "flags", "shown"),
    [
        ("int *p", (), True),
        ("void **p", (), True),
        ("void *p", (), None),
        ("_Complex double *p", (), None),
        ("int __attribute__((vector_size(16))) *p", (), None),
        ("unsigned _BitInt(7) *p", (), None),
        ("int *p", NO_POINTER_TBAA, False),
    ],
)
def test_what_shows_pointer_tbaa(member, flags, shown):
    module = build(setter(f"struct s {{ {member}; int n; }}"), "-g", *flags)
    assert tables_of(module, only=["tbaa"])["tbaa"]["pointer_tbaa"].item() is shown


@pytest.mark.parametrize("language", ["c", "c++"])
@pytest.mark.parametrize("version", [14, 19])
def test_every_difference_in_one_source_is_put_down_to_the_compiler(language, version):
    source = random_source(random.Random(1), language, structs=60)
    modules = [build(source, version=each, language=language) for each in (22, version)]
    assert {severity for severity, _ in causes(*modules)} == {"error"}


def test_an_unrelated_majority_hides_no_error():
    unrelated = build(setter("struct bag { double d; int n; }", "struct bag"))
    modules = (unrelated, unrelated, build("versions_main.c"), build("versions_lib.c", version=19))
    assert causes(*modules) == {("error", "pointer-tbaa"), ("note", "different-definitions")}


@pytest.mark.parametrize("version", [19, 22])
@pytest.mark.parametrize("head", ["struct bag", "struct"])
def test_a_namesake_with_an_untyped_pointer_hides_no_error(head, version):
    def bag(pointee, version):
        return build(
            setter(f"typedef {head} {{ {pointee} *p; int n; }} s", "s"), "-g", version=version
        )

    findings = concluded(bag("int", 22), bag("int", 19), bag("void", version))["findings"]
    errors = findings.filter(severity="error")["module_id"]
    assert sorted(errors) == sorted(map(module_id, ("0.bc", "1.bc")))


def test_bool_before_and_since_c23(tmp_path):
    lib = build("void set(_Bool *b) { *b = 1; }", "-std=c17")
    source = """int printf(const char *, ...); void set(_Bool *b);
    __attribute__((noinline)) int probe(_Bool *a, _Bool *b) { *a = 0; set(b); return *a; }
    _Bool cell, *volatile p = &cell, *volatile q = &cell;
    int main(void) { printf("%d", probe(p, q)); }"""
    same, newer = build(source, "-std=c17"), build(source, "-std=c23")
    assert (linked_output(same, lib), causes(same, lib)) == ("1", set())
    assert (linked_output(newer, lib), causes(newer, lib)) == ("0", {("error", "c-standard")})
    (tmp_path / "lib.bc").write_bytes(lib)
    (tmp_path / "main.bc").write_bytes(newer)
    converted = convert_tbaa(list(tmp_path.iterdir()), tmp_path / "new", to="size-aware")
    assert linked_output(*(each.output.read_bytes() for each in converted)) == "1"


def test_link_groups():
    def lib(target):
        return build("versions_lib.c", f"--target={target}", version=19)

    main = build("versions_lib.c", "--target=x86_64-pc-linux-gnu")
    same, other = lib("x86_64-unknown-linux-gnu"), lib("aarch64-linux-gnu")
    assert causes(main, same)
    assert not causes(main, other)
    assert not causes(main, same, packages=["a", "b"])
    assert causes(main, same, packages=["a", "b"], app=("*.bc",))
    assert not causes(main, same, first=("0.*",))
    assert not causes(main, other, app=("*",))
    rows = concluded(main, same, main, one=("[01].bc",), two=("[12].bc",))
    assert sorted(rows["tbaa_conflicts"]["link_group"]) == [
        *2 * ["x86_64-linux one"],
        *2 * ["x86_64-linux two"],
    ]
    assert len(rows["findings"]) == 3


@pytest.mark.parametrize(
    ("triples", "target"),
    [
        ("x86_64-pc-linux-gnu x86_64-linux-gnu x86_64-redhat-linux", "x86_64-linux"),
        ("arm64-apple-macosx14.0.0 aarch64-apple-darwin23.1.0", "aarch64-macos"),
        ("i686-pc-windows-msvc19.33.0 i386-unknown-windows-msvc", "i386-windows-msvc"),
        ("thumbv7-unknown-linux-gnueabihf armv7a-linux-gnueabihf", "arm-linux-gnueabihf"),
        ("x86_64-alpine-linux-musl", "x86_64-linux-musl"),
    ],
)
def test_targets(triples, target):
    assert set(map(target_of, triples.split())) == {target}

"""Each pair of builds that miscompiles is an error, and its safe twin is not."""

import random

import pytest

from bcsurvey import convert_tbaa
from bcsurvey.analyses.programs.meetings import ASSUMED
from bcsurvey.analyses.survey import module_id
from bcsurvey.analyses.tbaa_conflicts.search.comparison import Comparer
from support.surveys import tables_of
from support.tbaa import CASES, SIZE_AWARE, linked, linked_output, probe
from support.tbaa_links import NO_POINTER_TBAA, build, causes, concluded, in_one_link
from support.tbaa_sources import random_source
from support.tools import assemble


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
    findings = concluded(build("versions_main.c"), old, old, all=("*",))["findings"]
    assert findings.select("code", "severity", "subject").rows() == 3 * [
        ("tbaa-link-conflict", "error", "bag (Simple C/C++ TBAA)")
    ]
    for message in findings["message"]:
        for part in (
            *("bag { 0: p1 int, 8: int } (0.bc, by", "bag { 0: any pointer, 8: int } (1.bc and 1"),
            *("version 22", "version 19", "bag at offset 0", "pointer TBAA"),
        ):
            assert part in message


def test_a_finding_says_where_each_side_is_defined():
    modules = build("versions_main.c", "-g"), build("versions_lib.c", "-g", version=19)
    tables = concluded(*modules)
    assert tables["findings"].sort("module")["line"].to_list() == [3, 2]
    assert tables["link_causes"].sort("module")["other_line"].to_list() == [2, 3]


@pytest.mark.parametrize("flags", [(), ("-g",), ("-O1",)])
def test_structs_that_share_only_a_name_are_a_note(flags):
    modules = [build(f"false_pointer_{part}.c", *flags) for part in ("lib", "main")]
    tables = concluded(*modules)
    assert linked_output(*modules) == "3 4"
    assert set(tables["findings"]["severity"]) == {"note"}
    assert ("`void *`" in tables["findings"]["message"][0]) == (flags != ("-g",))
    assert tables["link_causes"].is_empty()


def test_debug_info_tells_namesakes_of_two_compilers_apart():
    sources = ("int *p; int n;", 22), ("int *other; int n;", 19)
    modules = [build(setter(f"struct s {{ {text} }}"), "-g", version=v) for text, v in sources]
    assert in_one_link(*modules) == {("note", "different-definitions")}


@pytest.mark.parametrize(
    ("lib", "use", "severity"),
    [
        ("struct bag cell; void go(void) { cell.n = 7; }", "go(); return cell.n;", "error"),
        (
            "struct bag *go(void) { extern struct bag *b; b->n = 7; return b; }",
            "return ((struct bag *(*)(void))go)()->n;",
            "warning",
        ),
        (
            "struct bag *own; void go(char *text) { own->n = *text; }",
            'static struct bag *volatile mine; ((void (*)(char *))go)(""); return mine->n;',
            "note",
        ),
    ],
)
def test_how_a_struct_is_handed_over_shows_that_it_is_one_type(lib, use, severity):
    head = "struct bag { int *p; int n; };"
    main = build(f"{head} extern struct bag cell; void go(void); int main(void) {{ {use} }}")
    assert causes(main, build(head + lib, *NO_POINTER_TBAA)) == {(severity, "pointer-tbaa")}


def test_pointer_tbaa_conflicts_without_a_shared_struct():
    lib = build("void set(int **slot, int *to) { *slot = to; }")
    source = """int printf(const char *, ...); void set(int **, int *); int seven = 7, one = 1;
    struct box { long tag; int *held; } box, *volatile p = &box, *volatile q = &box;
    __attribute__((noinline)) int probe(struct box *a, int **b) {
      a->held = &one; set(b, &seven); return *a->held; }
    int main(void) { printf("%d", probe(p, &q->held)); }"""
    same, older = build(source), build(source, version=19)
    assert (linked_output(same, lib), causes(same, lib)) == ("7", set())
    assert (linked_output(older, lib), causes(older, lib)) == ("1", {("warning", "pointer-tbaa")})


@pytest.mark.parametrize(
    ("case", "flags", "lib_flags", "version", "cause"),
    [
        ("linked", (), (), 22, None),
        ("linked", (), (), 19, "pointer-tbaa"),
        ("linked", ("-g",), NO_POINTER_TBAA, 22, "pointer-tbaa"),
        ("mixed", (), SIZE_AWARE, 22, "format"),
    ],
)
def test_a_module_that_is_already_linked(case, flags, lib_flags, version, cause):
    lib = build(f"{case}_lib.c", *flags, *lib_flags, version=version)
    module = linked(lib, build(f"{case}_main.c", *flags))
    assert linked_output(module) == ("1" if cause else "7")
    assert causes(module) == ({("error", cause)} if cause else set())


@pytest.mark.parametrize(("flags", "version"), [((), 22), (("-g",), 22), (("-g",), 19)])
def test_namesakes_in_a_linked_module_are_two_types(flags, version):
    lib = build("false_pointer_lib.c", *flags, version=version)
    found = causes(linked(lib, build("false_pointer_main.c", *flags)))
    assert found == ({("note", "pointer-tbaa")} if version == 19 else set())


@pytest.mark.parametrize(
    ("case", "root", "is_shared"),
    [
        ("numbered", None, True),
        ("numbered", "!{}", True),
        ("distinct", None, False),
        ("self", None, False),
    ],
)
def test_unrelated_trees_under_one_root(case, root, is_shared):
    texts = [(CASES / f"root_{case}_{part}.ll").read_text() for part in ("lib", "main")]
    modules = [assemble(t.replace('!{!"Routine types 1"}', root) if root else t) for t in texts]
    findings = concluded(*modules)["findings"].select("code", "severity").rows()
    assert linked_output(*modules) == ("1" if is_shared else "7")
    assert findings == [("link-tbaa-shared-root", "warning")] * 2 * is_shared


def test_parts_of_one_tree_may_share_a_numbered_root():
    def part(*slots):
        tags = [f"!{{!{n}, !{n}, i64 0}}" for n in slots]
        types = "".join(f'!{n} = !{{!"slot {n}", !0, i64 0}}\n' for n in slots)
        return assemble(probe(tags, '!0 = !{!"Types 2"}\n' + types))

    assert in_one_link(part(1), part(2)) == {("warning", "shared-root")}
    assert in_one_link(part(1), part(2), part(1, 2)) == set()


def test_a_damaged_namesake_stops_nothing():
    def module(field, offset):
        types = f"""!1 = !{{!"S", !2, i64 0, !4, i64 4}}
        !2 = !{{!"int", !3, i64 0}}
        !3 = !{{!"Simple C/C++ TBAA"}}
        !4 = !{{!"T", !2, i64 0, {field}, i64 4}}"""
        return assemble(probe([f"!{{!1, !2, i64 {offset}}}"], types), "-disable-verify")

    for offset in (0, 4):  # LLVM's verifier looks only along the path.
        assert in_one_link(module("!2", offset), module("null", offset)) == set()


@pytest.mark.parametrize("is_nested", [False, True])
def test_comparisons_grow_with_the_types(monkeypatch, is_nested):
    count, steps, original = 300, [], Comparer._steps
    monkeypatch.setattr(Comparer, "_steps", lambda *args: steps.append(1) or original(*args))
    held = [f"V{n - 1}" if is_nested and n else f"struct T{n} *" for n in range(count)]
    source = "".join(
        f"typedef struct {{ {held[n]} m; int n; }} V{n};int size{n}(V{n} *v) {{ return v->n; }}"
        for n in range(count)
    )
    conflicts = concluded(build(source), build(source, version=19), all=("*",))["tbaa_conflicts"]
    assert len(conflicts.filter(severity="error", module=0)) == count
    assert len(steps) < 12 * count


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
    assert in_one_link(*modules) == {("error", cause)}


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
    assert in_one_link(first, second) == {("note", "different-definitions")}


def test_a_broken_one_definition_rule_is_a_warning():
    sources = [setter(f"struct s {{ {member} m; int n; }}") for member in ("int", "float")]
    modules = [build(source, language="c++") for source in sources]
    assert in_one_link(*modules) == {("warning", "different-definitions")}


@pytest.mark.parametrize("head", ["int main()", "static int f()"])
def test_local_classes_of_one_name_are_unrelated(head):
    body = "{ struct s { MEMBER m; int n; } *p = (s *)at; p->n = 1; return 0; }"
    source = f"extern void *at; {head} {body} auto kept = &{head.split()[-1][:-2]};"
    modules = [build(source.replace("MEMBER", each), language="c++") for each in ("int*", "void*")]
    assert in_one_link(*modules) == {("note", "different-definitions")}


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
    assert {severity for severity, _ in in_one_link(*modules)} == {"error"}


def test_an_unrelated_majority_hides_no_error():
    unrelated = build(setter("struct bag { double d; int n; }", "struct bag"))
    modules = (unrelated, unrelated, build("versions_main.c"), build("versions_lib.c", version=19))
    assert in_one_link(*modules) == {("error", "pointer-tbaa"), ("note", "different-definitions")}


@pytest.mark.parametrize("version", [19, 22])
@pytest.mark.parametrize("head", ["struct bag", "struct"])
def test_a_namesake_with_an_untyped_pointer_hides_no_error(head, version):
    def bag(pointee, version):
        return build(
            setter(f"typedef {head} {{ {pointee} *p; int n; }} s", "s"), "-g", version=version
        )

    findings = concluded(bag("int", 22), bag("int", 19), bag("void", version), all=("*",))[
        "findings"
    ]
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


def test_only_modules_that_meet_conflict():
    main, old = build("versions_main.c"), build("versions_lib.c", version=19)
    other_program = build(
        setter("struct bag { int *p; int n; }", "struct bag") + " int main() {}", version=19
    )
    assert not causes(main, build("versions_lib.c"), other_program)
    assert not causes(main, build("versions_lib.c", "--target=aarch64-linux-gnu", version=19))
    assert not causes(main, old, packages=["a", "b"])
    assert not any(ASSUMED in text for text in concluded(main, old)["findings"]["message"])


def test_configured_groups_overrule():
    main, old = build("versions_main.c"), build("versions_lib.c", version=19)
    assert causes(main, old, packages=["a", "b"], app=("*.bc",))
    assert not causes(main, old, first=("0.*",))


def test_a_finding_says_when_the_link_is_assumed():
    source = setter("struct s { int *p; int n; }")
    tables = concluded(build(source), build(source.replace("set(", "put("), version=19))
    assert tables["tbaa_conflicts"].select("severity", "assumed").rows() == [("error", True)] * 2
    assert all(ASSUMED in text for text in tables["findings"]["message"])

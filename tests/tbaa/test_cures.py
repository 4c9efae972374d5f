"""Each cure is carried out as it is worded, and must end the conflicts and the miscompile."""

import re

import pytest

from bcsurvey import fix
from support.tbaa import CASES, SIZE_AWARE, linked, linked_output
from support.tbaa_links import NO_POINTER_TBAA, build, concluded
from support.tools import assemble

MAIN, LIB = "versions_main.c", "versions_lib.c"
PROBE = """int printf(const char *, ...); {types} void set(T *);
__attribute__((noinline)) int probe(T *a, T *b) {{ {field} = 0; set(b); return {field} ? 7 : 1; }}
T cell, *volatile p = &cell, *volatile q = &cell;
int main(void) {{ printf("%d", probe(p, q)); }}"""
BOOL = [
    PROBE.format(types="typedef _Bool T;", field="*a"),
    "void set(_Bool *a) { *a = 1; }",
    "_Bool get(_Bool *a) { return *a; }",
]
WITH_ENUM = "enum e { x }; typedef struct s { enum e e; int n; int *p; } T;"
ENUM = [
    PROBE.format(types=WITH_ENUM, field="a->n"),
    WITH_ENUM + "void set(T *a) { a->n = 1; }",
    "int get(int *a) { return *a; }",
]
# These two agree, and share nothing with the others. Rebuilding only one would set them at odds.
PAIR = [
    f"struct pair {{ int *p; int n; }}; int {f}(struct pair *a) {{ return a->n; }}" for f in "fg"
]


def followed(cure, version, flags):
    if compiler := re.search(r"clang (\d+)", cure):
        version = int(compiler[1])
    for is_removed, words in re.findall(r"(without |no )?`(.*?)`", cure):
        if is_removed:
            flags = tuple(flag for flag in flags if flag not in ("-Xclang", words))
        else:
            flags += tuple(words.split())
    return version, flags


def compiled(sources, builds):
    return [build(s, *flags, version=v) for s, (v, flags) in zip(sources, builds, strict=True)]


NEW, OLD, EARLY, SIZED = (22, ()), (19, ()), (14, ()), (22, SIZE_AWARE)
FLAGGED, C17, C23 = (22, NO_POINTER_TBAA), (22, ("-std=c17",)), (22, ("-std=c23",))


@pytest.mark.parametrize(
    ("sources", "builds", "cure", "objects"),
    [
        ([MAIN, LIB], [NEW, OLD], "with `-fno-pointer-tbaa`", [0]),
        ([MAIN, LIB, *PAIR], [NEW, OLD, NEW, NEW], "with clang 22", [1]),
        ([MAIN, LIB, *PAIR], [NEW, OLD, NEW, OLD], "with `-fno-pointer-tbaa`", [0, 2]),
        ([MAIN, LIB, *PAIR], [NEW, FLAGGED, NEW, NEW], "without `-fno-pointer-tbaa`", [1]),
        ([MAIN, LIB, *PAIR], [NEW, SIZED, NEW, NEW], "with no `-new-struct-path-tbaa`", [1]),
        ([MAIN, LIB, *PAIR], [SIZED, NEW, SIZED, SIZED], "with `-Xclang -new-struct-path", [1]),
        ([MAIN, LIB, *PAIR], [SIZED, OLD, SIZED, SIZED], "and `-Xclang -new-struct-path", [1]),
        (BOOL, [C23, C17, C17], "with `-std=gnu17`", [0]),
        (BOOL, [C23, C17, C23], "with `-std=gnu2x`", [1]),
        (ENUM, [NEW, EARLY, NEW], "with clang 22", [1]),
    ],
)
def test_a_cure_works(sources, builds, cure, objects):
    modules = compiled(sources, builds)
    plan = concluded(*modules, all=("*",))["link_causes"]
    cures = dict(plan.drop_nulls("cure").select("module", "cure").iter_rows())
    assert (linked_output(*modules), plan["cause"].n_unique()) == ("1", 1)
    assert sorted(cures) == objects
    assert all(cure in text for text in cures.values())

    builds = [followed(cures.get(n, ""), *each) for n, each in enumerate(builds)]
    modules = compiled(sources, builds)
    assert linked_output(*modules) == "7"
    assert concluded(*modules, all=("*",))["findings"].is_empty()


def test_a_cure_names_the_modules_that_it_would_set_at_odds():
    pointers = [f"void *{name}(void **p) {{ return *p; }}" for name in "hij"]
    modules = compiled([MAIN, LIB, *PAIR, *pointers], [NEW, OLD, NEW, NEW, OLD, OLD, OLD])
    plan = concluded(*modules, all=("*",))["link_causes"].sort("module")
    assert plan.select("module", "subject", "functions", "cure").rows() == [
        (0, "bag", ["probe"], "rebuild with `-fno-pointer-tbaa`"),
        (1, "bag", ["set_count"], None),
        (2, None, None, "rebuild with `-fno-pointer-tbaa`"),
        (3, None, None, "rebuild with `-fno-pointer-tbaa`"),
    ]


def test_a_cure_reaches_the_other_programs_of_a_library():
    def program(*needs):
        calls = "".join(f"int {name}(void *); {name}(p);" for name in needs)
        return f"struct pair {{ int *p; int n; }} *p; int main(void) {{ {calls} return p->n; }}"

    helpers = [f"void *{name}(void **p) {{ return *p; }}" for name in "hi"]
    sources = [PAIR[0], program("f"), program("f", "h", "i"), *helpers]
    plan = concluded(*compiled(sources, [NEW, NEW, OLD, OLD, OLD]))["link_causes"]
    assert sorted(plan.drop_nulls("cure")["module"]) == [0, 1]


def test_a_linked_module_can_be_fixed_or_linked_again(tmp_path):
    main = build("linked_main.c")
    module = linked(build("linked_lib.c", version=19), main)
    (cure,) = set(concluded(module)["link_causes"]["cure"])
    assert cure == "run `bcsurvey fix --for link`, or build its parts alike and link them again"
    (tmp_path / "linked.bc").write_bytes(module)
    (result,) = fix(tmp_path / "linked.bc", tmp_path / "fixed", goal="link", workers=1)
    assert (result.status, linked_output(result.output.read_bytes())) == ("fixed", "7")
    assert linked_output(linked(build("linked_lib.c"), main)) == "7"


def test_renaming_a_shared_root():
    texts = [(CASES / f"root_numbered_{part}.ll").read_text() for part in ("lib", "main")]
    (module,) = concluded(*map(assemble, texts))["link_causes"].drop_nulls("cure")["module"]
    texts[module] = texts[module].replace("Routine types 1", "Its own types")
    modules = list(map(assemble, texts))
    assert linked_output(*modules) == "7"
    assert concluded(*modules)["findings"].is_empty()


@pytest.mark.parametrize(
    ("sources", "builds"),
    [
        ([MAIN, LIB], [NEW, OLD]),
        ([MAIN, LIB], [NEW, FLAGGED]),
        ([MAIN, LIB], [NEW, SIZED]),
        (BOOL, [C23, C17, C17]),
        (ENUM, [NEW, EARLY, OLD]),
        (["root_numbered_lib.ll", "root_numbered_main.ll"], [NEW, NEW]),
    ],
)
def test_what_is_called_repairable_is_repaired(tmp_path, sources, builds):
    modules = compiled(sources, builds)
    assert set(concluded(*modules)["link_causes"]["repairable"]) == {True}
    paths = [tmp_path / f"{n}.bc" for n in range(len(modules))]
    for path, module in zip(paths, modules, strict=True):
        path.write_bytes(module)
    results = fix(paths, tmp_path / "fixed", goal="link", workers=1)
    assert {each.status for each in results} == {"fixed", "copied"}
    assert linked_output(*(each.output.read_bytes() for each in results)) == "7"

"""The kinds of recursion, in programs that each have a known one."""

import random

import polars as pl
import pytest

from bcsurvey.analyses.recursion.spec import CAUSES
from bcsurvey.analyses.recursion.state import Cause
from bcsurvey.bitcode.strings import LONGEST_REPEATED
from support.surveys import tables_of
from support.tools import assemble, compile_source


def analyse(source, language="c", version=22, level="-O0"):
    data = compile_source(source, "-g", level, language=language, version=version)
    return tables_of(data, only=["census", "graphs", "recursion"])


def test_causes_are_in_one_order():
    assert [cause.name.lower().replace("_", "-") for cause in Cause] == list(CAUSES)


@pytest.mark.parametrize(
    ("language", "source", "cause", "cycle"),
    [
        ("c", "struct T { int x; } t;", "membership", "T -> x -> T"),
        ("c", "struct T { struct T *next; } t;", "self-data", "T -> next -> T"),
        ("c", "struct T { union { struct T *kids[2]; }; } t;", "self-data", "T -> kids -> T"),
        ("c", "struct T { struct U *u; } t; struct U { struct T *t; };", "mutual-data",
         "T -> u -> U -> t -> T"),
        ("c", "struct T { void (*run)(struct T *); } t;", "method-signature", "T -> run -> T"),
        ("c++", "struct T { void run(); } t;", "method-signature", "T -> run -> T"),
        ("c++", "template <class D> struct B {}; struct T : B<T> {} t;", "template-or-vtable",
         "T -> B<T> -> D -> T"),
    ],
)  # fmt: skip
def test_a_type_has_its_cause_and_its_cycle(language, source, cause, cycle):
    tables = analyse(source, language)
    row = tables["recursive_types"].filter(name="T").row(0, named=True)
    assert (row["cause"], row["line"]) == (cause, 1)
    steps = (
        tables["cycle_steps"].filter(pl.col("cycle_id").eq_missing(row["cycle_id"])).sort("step")
    )
    assert " -> ".join([*steps["name"].drop_nulls(), "T"]) == (
        "T" if cause == "membership" else cycle
    )
    component = tables["components"].filter(component_id=row["component_id"]).row(0, named=True)
    assert component["cause"] == cause
    assert cause in component["kinds"]
    assert set(component["cycle"].split(" -> ")) == set(cycle.split(" -> "))


def test_a_local_class_that_its_function_returns():
    text = """
    !named = !{!0}
    !0 = !DICompositeType(tag: DW_TAG_class_type, name: "T", scope: !1)
    !1 = distinct !DILexicalBlock(scope: !2)
    !2 = distinct !DISubprogram(name: "f", type: !DISubroutineType(types: !{!0}), spFlags: 0)
    """
    tables = tables_of(assemble(text, "-disable-verify"), only=["recursion"])
    assert tables["components"]["cause", "cycle"].rows() == [("scope", "T -> f -> T")]
    assert tables["cycle_steps"]["field"].to_list() == ["scope", "scope", "type", "types"]


def test_cycles_without_types():
    source = "int total; void f(int n) { while (n--) total += n; }"
    components = analyse(source)["components"]
    assert set(components["cause", "size", "name"].rows()) == {
        ("compile-unit", 4, "total"),
        ("self-reference", 1, None),
    }
    assert components.filter(size=1)["cycle"].item() == "(unnamed) -> (unnamed)"


def test_a_vtable_holder_is_a_kind_of_the_component():
    components = analyse("struct T { virtual void run(); }; void T::run() {}", "c++")["components"]
    kinds = components.filter(types=1)["kinds"].item().to_list()
    assert kinds == ["template-or-vtable", "method-signature", "membership"]


@pytest.mark.parametrize(("version", "structs"), [(14, 2), (22, 0)])
def test_only_typed_pointers_make_structs_recursive(version, structs):
    source = (
        "struct U; struct T { struct U *u; } t; struct U { struct T *t; }; struct V { int x; } v;"
    )
    row = analyse(source, version=version)["recursion"].row(0, named=True)
    assert (row["composites"], row["composites_on_cycles"]) == (3, 3)
    assert (row["data_recursive_composites"], row["recursive_structs"]) == (2, structs)


def naive_on_cycles(edges):
    reach = {}
    for source, target in edges["src", "dst"].rows():
        reach.setdefault(source, set()).add(target)
    for middle in list(reach):
        for reached in reach.values():
            if middle in reached:
                reached |= reach[middle]
    return {node for node, reached in reach.items() if node in reached}


@pytest.mark.parametrize("seed", range(8))
def test_counts_follow_from_the_stored_edges(seed):
    rng = random.Random(seed)
    members = ["S{}* m{};", "void m{1}(S{0}*);", "Box<S{}>* m{};", "S{}* (*m{})();", "int m{1};"]
    source = "template <class T> struct Box {};" + "".join(f"struct S{n};" for n in range(12))
    for n in range(12):
        body = [rng.choice(members).format(rng.randrange(12), m) for m in range(rng.randrange(4))]
        source += f"struct S{n} {{ {' '.join(body)} }} s{n};"
    tables = analyse(source, "c++")
    composites = set(tables["metadata_nodes"].filter(kind="DICompositeType")["node_id"])
    edges = tables["metadata_edges"]
    data_edges = edges.filter(pl.col("field").is_in(["elements", "operands", "baseType"]))
    row = tables["recursion"].row(0, named=True)
    assert set(tables["recursive_types"]["node_id"]) == composites & naive_on_cycles(edges)
    assert row["composites_on_cycles"] == len(composites & naive_on_cycles(edges))
    assert row["data_recursive_composites"] == len(composites & naive_on_cycles(data_edges))
    assert tables["components"]["size"].sum() == len(naive_on_cycles(edges))


def test_a_long_ring_stays_within_the_budget():
    size = 3000
    text = "".join(f"%s{n} = type {{ %s{(n + 1) % size}* }}\n" for n in range(size))
    tables = tables_of(assemble(text + "@g = external global %s0", version=14), only=["recursion"])
    assert tables["recursion"]["recursive_structs"].item() == size
    assert 0 < tables["recursive_types"]["cycle_id"].count() < size
    *names, gap, last = tables["components"]["cycle"].item().split(" -> ")
    assert (len(set(names)), gap, last) == (32, "...", names[0])


def test_a_long_name_that_many_nodes_share_is_cut():
    name, count = "n" * 100_000, 20
    structs = "".join(
        f'!{n + 2} = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "{name}", '
        f"file: !1, baseType: !{n + 2})\n"
        for n in range(count)
    )
    roots = ", ".join(f"!{n + 2}" for n in range(count))
    text = (
        f'!{name} = !{{{roots}}}\n!1 = !DIFile(filename: "{name}", directory: "{name}")\n{structs}'
    )
    tables = tables_of(assemble(text), only=["census", "graphs", "recursion"])
    cut = name[:LONGEST_REPEATED]
    assert tables["components"]["cycle"].to_list() == [f"{cut} -> {cut}"] * count
    for table in ("components", "recursive_types", "cycle_steps"):
        assert tables[table].select("name", "file").rows() == [(cut, cut)] * count
    assert set(tables["metadata_nodes"]["name"]) == set(tables["named_metadata"]["name"]) == {cut}
    assert tables["source_files"].select("file", "directory").rows() == [(cut, cut)]

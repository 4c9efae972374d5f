"""The model's tables and the figures of a module."""

import random

import polars as pl
import pytest

from bcsurvey.analyses.tbaa.spec import ANALYSIS
from bcsurvey.config import Config
from bcsurvey.sources.items import ModuleBytes
from support.surveys import survey, tables_of
from support.tbaa import CASES, FRONT_END_ONLY, SIZE_AWARE, Text, probe
from support.tbaa_trees import FORMATS, Hierarchy, with_scalar_tags
from support.tools import assemble, compile_source, run_tool

SOURCE = """
struct inner { short low; int high; };
struct outer { char mark; struct inner in; };
int use(struct outer *o, int *n, char *c, _Complex float *z, struct inner *to) {
  o->in.high = 1; o->mark = 2; *n = 3; *c = 4; *z = 5; *to = o->in;
  return o->in.high;
}"""


def analysed(*modules):
    return tables_of(*modules, only=["tbaa", "tbaa-conflicts"])


def test_accesses_by_kind():
    tables = analysed(compile_source(SOURCE, "-O1"))
    summary = tables["tbaa"].row(0, named=True)
    expected = {
        "format": "struct-path",
        "accesses": 9,  # The complex number takes two untagged stores, the copy a load and a store.
        "tagged_accesses": 5,
        "char_accesses": 1,
        "scalar_accesses": 1,
        "path_accesses": 3,
        "roots": 1,
        "type_nodes": 5,
        "depth": 4,
        "pairs": 36,
    }
    assert {name: summary[name] for name in expected} == expected


@pytest.mark.parametrize("flags", [(), SIZE_AWARE])
def test_both_formats_give_one_model(flags):
    tables = analysed(compile_source(SOURCE, *FRONT_END_ONLY, *flags))
    names = dict(tables["tbaa_types"].select("type_id", "name").iter_rows())
    columns = ("type_id", "field_type_id", "offset", "size")
    fields = [(names[a], names[b], *rest) for a, b, *rest in tables["tbaa_fields"][columns].rows()]
    assert sorted(fields) == [
        ("inner", "int", 4, 4),
        ("inner", "short", 0, 2),
        ("outer", "inner", 4, 8),
        ("outer", "omnipotent char", 0, 1),
    ]
    ranges = tables["tbaa_copies"].join(tables["tbaa_tags"], on="tag_id").sort("offset")
    ranges = ranges.select("offset", "size", "access_id").rows()
    assert [(*span, names[held]) for *span, held in ranges] == [(0, 2, "short"), (4, 4, "int")]
    assert tables["tbaa"]["copies"].to_list() == [1]


def test_shapes_that_look_like_scalars_and_roots():
    source = """
        struct Base { virtual ~Base(); };
        struct One { char c; };
        enum Colour { red };
        struct All : Base { One one; Colour colour; int n; };
        void set(All *all) { all->n = 1; }"""
    for debug in ("-g0", "-g"):
        types = analysed(compile_source(source, *FRONT_END_ONLY, debug, language="c++"))
        kinds = dict(types["tbaa_types"].select("name", "kind").iter_rows())
        assert [kinds[f"_ZTS{name}"] for name in ("4Base", "3One", "6Colour")] == [
            *("aggregate", "aggregate", "scalar")
        ]
        assert types["tbaa"]["roots"].to_list() == [1]


def test_a_module_without_tags():
    errno_only = compile_source("int one(void) { return 1; }", "-O2")
    summary = analysed(compile_source(SOURCE), errno_only)["tbaa"]
    assert summary.select("format", "tagged_accesses", "tags").rows() == [
        ("none", 0, 0),
        ("none", 0, 1),
    ]


def test_scalar_tags_are_seen_in_bitcode_and_unknown_in_text():
    text = (CASES / "tbaa_legacy_scalar.ll").read_text()
    summary = analysed(with_scalar_tags(text))["tbaa"]
    assert summary.select("format", "tags", "immutable_tags").row(0) == ("scalar", 2, 1)
    texts = [assemble(text), compile_source(SOURCE, "-O1")]
    items = [
        ModuleBytes(f"{n}.ll", f"{n}.ll", data, from_text=True) for n, data in enumerate(texts)
    ]
    (chunk,) = survey(items, Config(), analyses=[ANALYSIS])
    assert chunk.tables["tbaa"]["format"].to_pylist() == [None, "struct-path"]


def test_flang_describes_kinds_of_storage(tmp_path):
    flags = ("-O1", "-c", "-emit-llvm", "-module-dir", tmp_path, "-o", "-")
    bitcode = run_tool("flang-22", *flags, CASES / "tbaa_flang.f90")
    tables = analysed(bitcode)
    assert tables["tbaa"]["tagged_instructions"].item() == len(Text(bitcode).tags) > 0
    assert set(tables["tbaa_types"]["kind"]) == {"root", "scalar"}
    assert "known" not in tables["tbaa_types"]["size_basis"]  # Kinds of storage have no size.


def test_costs_are_the_operands_that_each_node_gains():
    tree = probe(
        ["!0"],
        """!0 = !{!3, !2, i64 4}
           !1 = !{!"root"}
           !2 = !{!"int", !1}
           !3 = !{!"pair", !2, i64 0, !2, i64 4}""",
    )
    costs = analysed(assemble(tree))["costs"]
    assert set(costs.select("migration", "basis").rows()) == {("tbaa-size-aware", "exact")}
    assert dict(costs.select("measure", "value").iter_rows()) == {
        "type_nodes": 2,
        "tags": 1,
        "operands_added": 1 + 1 + 4,
        "operands_dropped": 0,
    }


def test_a_chain_of_many_thousand_types():
    count = 50_000
    chain = "".join(f'!{n + 1} = !{{!"t", !{n}, i64 0}}\n' for n in range(count))
    tags = [f"!{{!{n}, !{n}, i64 0}}" for n in range(1, count + 1, 10)]
    text = probe([], '!0 = !{!"root"}\n' + chain)
    text += "".join(
        f"define void @f{n}(ptr %p) {{\n store i8 0, ptr %p, !tbaa {tag}\n ret void\n}}\n"
        for n, tag in enumerate(tags)
    )
    summary = analysed(assemble(text, "-disable-verify"))["tbaa"]
    assert summary.select("depth", "invalid_tags").row(0) == (count - 9, 0)


def test_wrecked_trees_neither_crash_nor_depend_on_their_batch():
    modules = []
    for seed in range(45):
        tree = Hierarchy(random.Random(seed), FORMATS[seed % 3], tags=12)
        for _ in range(seed % 8):
            tree.break_one_operand()
        text = probe(tree.tags, tree.definitions).replace("root 0", "Simple C++ TBAA")
        modules.append(with_scalar_tags(text.replace('!"S', '!"_ZTS9S'), "-disable-verify"))
    forwards, backwards = analysed(*modules), analysed(*reversed(modules))
    for name in ("tbaa", "tbaa_types", "tbaa_fields", "tbaa_tags", "tbaa_plans"):
        columns = pl.exclude("module_id", "fingerprint")
        one, other = (tables[name].select(columns) for tables in (forwards, backwards))
        assert one.sort(pl.all()).equals(other.sort(pl.all()))


@pytest.mark.parametrize(
    ("case", "flags"), [("costs_no_access.c", ()), ("costs_no_tbaa.c", ("-fno-strict-aliasing",))]
)
def test_a_module_without_tagged_instructions_has_no_migration(case, flags):
    tables = analysed(compile_source((CASES / case).read_text(), "-O2", *flags))
    assert [len(tables.get(name, ())) for name in ("tbaa_plans", "costs")] == [0, 0]


@pytest.mark.parametrize(
    ("operands", "fault"),
    [
        ("i64 0, i64 4, !1", "names the type node"),
        ("i64 0, i64 4, !{!1, !1, i64 4}", "Offset not zero"),
        ("i64 0, i64 4", "is not made of"),
        ("!1, i64 4, !{!1, !1, i64 0}", "is not made of"),
        ("i64 0, i64 4, !{!1, !1, i64 0}", None),
        ("", None),
    ],
)
def test_malformed_copies(operands, fault):
    text = (CASES / "copy_bad_tag.ll").read_text().replace("i64 0, i64 4, !1", operands)
    findings = analysed(assemble(text)).get("findings")
    if fault is None:
        assert findings is None
    else:
        assert findings["code"].to_list() == ["tbaa-invalid-copy"]
        assert fault in findings["message"].item()

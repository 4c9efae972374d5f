import itertools
from xml.etree import ElementTree

import polars as pl
import pytest

from bcsurvey.analyses.registry import FINDING_CODES
from bcsurvey.errors import SurveyError
from bcsurvey.execution.scan import scan
from bcsurvey.reports.blocks import Drawing, Verbatim
from bcsurvey.reports.document import Document
from bcsurvey.reports.explain import explain
from bcsurvey.reports.explanations.spellings import spellings
from bcsurvey.reports.formats import render
from support.reports import run_of
from support.surveys import bcsurvey
from support.tools import assemble, run_tool


def test_a_type_shows_its_cycle_by_name_file_and_line(run):
    steps = explain(run, "shelf").tables["cycle"].rows.drop_nulls("name")
    assert steps["name"].to_list() == ["shelf", "first", "book", "home"]
    assert steps["location"].str.contains(r"library\.h:\d+$").all()


def test_a_type_shows_its_conflict_and_its_spirv(run):
    document = explain(run, "struct book")
    assert document.tables["tbaa_conflicts"].rows["structure"].n_unique() > 1
    assembly = [block for block in document.blocks if isinstance(block, Verbatim)][-1]
    arguments = ("--target-env", "spv1.4", "-", "-o", "-")
    assert run_tool("spirv-as", *arguments, stdin="\n".join(assembly.lines).encode())


def test_a_type_without_stored_steps_shows_its_components_cycle(run):
    name = run.table("recursive_types").filter(cause="membership").collect()["name"].drop_nulls()[0]
    text = " ".join(render(explain(run, name)).split())
    assert " -> " in text
    assert "budget" not in text


def test_where_chooses_the_module_shown(run):
    assert "copy.bc" in explain(run, "book", where="part=extra").tables["cycle"].title
    assert "copy.bc" not in explain(run, "book", where="part!=extra").tables["cycle"].title


def test_a_module_shows_its_own_verdicts_and_costs(run):
    module = run.table("modules").filter(key="library/catalogue.bc").collect().row(0, named=True)
    costs = run.table("costs").filter(module_id=module["module_id"]).collect()
    for subject in ("catalogue.bc", "...alogue.bc", module["source"], str(module["module_id"])):
        document = explain(run, subject, top=None)
        shown = document.tables["cost_measures"].rows.select("migration", "measure", "value")
        assert sorted(shown.rows()) == sorted(costs.select(shown.columns).rows())
    assert "MLIR 22    export-error" in render(document)
    assert "copy.bc" in render(explain(run, "lend.bc"))
    assert "byte-identical" in render(explain(run, "lend.c"))
    assert "was not analysed (damaged-bitcode)" in " ".join(
        render(explain(run, "cut short.bc")).split()
    )


def test_every_code_has_a_meaning_and_a_remedy(run):
    for code, kind in FINDING_CODES.items():
        text = " ".join(render(explain(run, code)).split())
        assert kind.meaning in text
        assert kind.remedy in text


def test_whatever_a_report_names_can_be_explained(run):
    for table, column in (("findings", "subject"), ("recursive_types", "name")):
        for name in run.table(table).collect()[column].drop_nulls().unique():
            assert explain(run, name).tables


@pytest.mark.parametrize(
    ("subject", "words"),
    [
        ("mlir-static-membre", "Did you mean mlir-static-member"),
        ("Shelf", "Did you mean shelf"),
        ("", "no finding"),
        ("(", "no finding"),
    ],
)
def test_an_unknown_subject_is_an_error(run, subject, words):
    with pytest.raises(SurveyError, match=words):
        explain(run, subject)


def test_an_ambiguous_module_lists_the_candidates(tmp_path):
    modules = [{"module_id": n, "source": f"{n}/a.bc", "content_hash": str(n)} for n in range(2)]
    with pytest.raises(SurveyError, match=r"0/a.bc\n  1/a.bc"):
        explain(run_of(tmp_path, {"modules": modules}), "a.bc")


@pytest.mark.parametrize(
    ("subject", "found"),
    [
        ("node", ["node", "_ZTS4node", "%struct.node.2"]),
        ("%struct.node", ["node", "_ZTS4node", "%struct.node.2"]),
        ("Foo", ["_ZTSN1a3FooE", '%"class.b::Foo"']),
        ("a::Foo", ["_ZTSN1a3FooE"]),
        ("list<int>", ["list<int>"]),
        ("list<...>", ["list<int>", "list<node>"]),
        ("list", ["list<int>", "list<node>"]),
        ("list<char>", []),
        ("nod", []),
    ],
)
def test_spellings(subject, found):
    names = ["node", "_ZTS4node", "%struct.node.2", "nodes", "_ZTSN1a3FooE", '%"class.b::Foo"']
    rows = pl.LazyFrame({"name": [*names, "list<int>", "list<node>", "p1 _ZTSN1c3FooE", None]})
    assert spellings(rows, "name", subject) == found


def test_no_box_of_a_drawing_covers_another(run):
    drawings = [b for b in explain(run, "lend.bc").blocks if isinstance(b, Drawing)]
    assert {drawing.shape for drawing in drawings} == {"cycle", "tree"}
    for drawing in drawings:
        svg = ElementTree.fromstring(render(Document("", [drawing]), "svg"))
        boxes = [
            [float(box.get(name)) for name in ("x", "y", "width", "height")]
            for box in svg.findall("{*}rect[@x]")
        ]
        assert len(boxes) == len(drawing.nodes)
        assert all(x + width < float(svg.get("width")) for x, _, width, _ in boxes)
        for left, right in itertools.combinations(sorted(boxes), 2):
            assert left[0] + left[2] < right[0] or left[1] + left[3] < right[1]


def test_a_tbaa_cycle_can_be_drawn(tmp_path):
    types = [{"type_id": n, "name": f"t{n}", "parent_id": 1 - n, "depth": 2} for n in range(2)]
    run = run_of(tmp_path, {"modules": [{"source": "a.bc"}], "tbaa_types": types})
    assert ">t1<" in render(explain(run, "t0"), "svg")


def test_the_command_line_draws(run, tmp_path):
    bcsurvey("explain", run.path, "book", "-o", tmp_path / "cycle.svg")
    assert "baseType" in (tmp_path / "cycle.svg").read_text()
    tree = bcsurvey("explain", run.path, "book", "--draw", "tree").stdout
    assert b"omnipotent char" in run_tool("dot", "-Tsvg", stdin=tree.encode())


def test_a_struct_that_nothing_uses_says_why_it_has_no_spirv(tmp_path):
    (tmp_path / "m.bc").write_bytes(assemble("%idle = type { i8 }\ndeclare void @f(%idle)"))
    document = explain(scan(tmp_path / "m.bc", tmp_path / "run"), "idle")
    assert "is not lowered" in render(document)

"""The walk of one type or node, and the `walks` table."""

import zipfile

import msgspec
import pytest

import bcsurvey
from bcsurvey.config import Config
from support import surveys
from support.tools import assemble

MUTUAL = "%foo = type { %bar* }\n%bar = type { %foo* }\n@g = external global %foo\n"
FUNCTION = "%s = type { i8 (i16, <2 x float>)*, [2 x { i8 }] }\n@g = external global %s\n"
NODES = '!named = !{!0}\n!0 = distinct !{!0, !1, !2}\n!1 = !{!2}\n!2 = !DIBasicType(name: "int")'


@pytest.fixture
def module(tmp_path):
    def write(text):
        (tmp_path / "m.bc").write_bytes(assemble(text, version=14))
        return tmp_path / "m.bc"

    return write


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--mode mutable-only", "%bar* %foo %foo* %bar %bar*"),
        ("--mode visit-once", "%foo* %bar %bar* %foo"),
        ("--order pre", "%foo %bar* %bar %foo*"),
    ],
)
def test_command(module, options, expected):
    done = surveys.bcsurvey("walk", module(MUTUAL), "--type", "foo", *options.split())
    assert done.stdout.splitlines() == expected.split()


def test_a_function_gives_its_result_and_then_its_parameters(module):
    elements = bcsurvey.walk(module(FUNCTION), "%s", order="pre")
    assert [(element.depth, element.text) for element in elements] == [
        (0, "%s"),
        (1, "i8 (i16, <2 x float>)*"),
        (2, "i8 (i16, <2 x float>)"),
        (3, "i8"),
        (3, "i16"),
        (3, "<2 x float>"),
        (4, "float"),
        (1, "[2 x { i8 }]"),
        (2, "{ i8 }"),
    ]


def test_skip(module):
    texts = []
    for element in bcsurvey.walk(module(FUNCTION), "s", order="pre"):
        texts.append(element.text)
        if element.text.endswith("*"):
            element.skip()
    assert texts == ["%s", "i8 (i16, <2 x float>)*", "[2 x { i8 }]", "{ i8 }", "i8"]


def test_metadata(module):
    path = module(NODES)
    root = surveys.batch_of(path.read_bytes()).named[0].node
    texts = [element.text.split(" ", 1)[1] for element in bcsurvey.walk(path, node=root)]
    assert texts == ["DIBasicType int", "MDTuple", "MDTuple"]


def test_a_wrong_name_gets_a_hint(module):
    with pytest.raises(bcsurvey.SurveyError, match="no struct is named fo; did you mean foo"):
        bcsurvey.walk(module(MUTUAL), "fo")


def test_a_container_must_hold_one_module_or_name_it(module, tmp_path):
    path, archive = module(MUTUAL), tmp_path / "both.zip"
    for name in ("a.bc", "b.bc"):
        assert len(list(bcsurvey.walk(tmp_path if name == "a.bc" else archive, "foo"))) == 4
        with zipfile.ZipFile(archive, "a") as file:
            file.write(path, name)
    with pytest.raises(bcsurvey.SurveyError, match=r"several modules.*both\.zip!a\.bc"):
        bcsurvey.walk(archive, "foo")
    assert len(list(bcsurvey.walk(f"{archive}!b.bc", "foo"))) == 4


def test_table():
    walks = surveys.tables_of(assemble(MUTUAL + NODES, version=14), only=["walk"])["walks"]
    assert walks.drop("module_id").rows() == [
        ("types", "visit-once", 4, 4, True),
        ("types", "mutable-only", 6, 6, True),
        ("metadata", "visit-once", 3, 3, True),
    ]


def test_an_explosion_meets_the_budget(module):
    doubled = "".join(f"%t{n + 1} = type void (%t{n}, %t{n})*\n" for n in range(12))
    path = module(f"%t0 = type i8\n{doubled}%s = type {{ %t12 }}\n@g = external global %s")
    config = msgspec.convert({"walk": {"budget": 100, "budget_per_node": 1}}, Config)
    walks = surveys.tables_of(path.read_bytes(), only=["walk"], config=config)["walks"]
    assert walks["mode", "exact"].rows()[:2] == [("visit-once", True), ("mutable-only", False)]
    assert 100 < walks["visits"][1] < 150
    with pytest.raises(bcsurvey.SurveyError, match="budget"):
        list(bcsurvey.walk(path, "s", "mutable-only", config=config))

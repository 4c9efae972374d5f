"""`only`: a run of some analyses, and how later scans add to it."""

import shutil
import subprocess
import sys

import msgspec
import pytest

from bcsurvey.analyses.registry import BY_NAME, CHOICES, part_of
from bcsurvey.config import Config
from bcsurvey.errors import NotAnalysedError, SurveyError
from bcsurvey.execution.scan import scan
from support.execution import MODULES, contents, make_corpus, variant
from support.surveys import bcsurvey

SHARED = ("findings", "costs", "link_causes")  # Several analyses add rows to these.


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    corpus = make_corpus(folder / "corpus", copies=2)
    scan(corpus, folder / "run")
    return corpus, folder / "run", contents(folder / "run")


@pytest.mark.parametrize("name", CHOICES)
def test_tables_are_those_of_a_whole_scan(whole, out, tmp_path, name):
    corpus, stored, expected = whole
    run = scan(corpus, out, only=name, workers=1)
    assert set(run.analyses) & set(CHOICES) == {name}
    assert not run.manifest.failed_steps
    found = contents(out)
    for table in (table for table in run.manifest.tables if "/" not in table):
        if table in SHARED:
            assert set(found[table][1]) <= set(expected[table][1]), table
        else:
            assert found[table] == expected[table], table
    taken = scan(corpus, tmp_path / "taken", only=name, reuse=stored, workers=1)
    assert taken.manifest.reused_modules == run.manifest.modules
    assert contents(taken.path) == found


def test_an_absent_table_says_how_to_get_it(corpus, out):
    run = scan(corpus, out, only="recursion")
    assert (run.has("recursion"), run.has("mlir"), run.has("types")) == (True, False, False)
    with pytest.raises(NotAnalysedError, match="`--only tbaa,graphs` to add it"):
        run.table("tbaa_tags")
    assert scan(corpus, out, only="tbaa,graphs").table("tbaa_tags").collect().height


def test_more_analyses_add_to_a_run_and_none_is_done_twice(whole, out, monkeypatch):
    corpus, _, expected = whole
    scan(corpus, out, only="recursion,mlir,tbaa")
    for name in ("census", "recursion", "mlir"):
        monkeypatch.setattr(part_of(BY_NAME[name], "scan"), "analyse", None)
    scan(corpus, out, workers=1)
    assert contents(out) == expected


def test_fewer_analyses_keep_the_others_up_to_date(corpus, out, tmp_path):
    scan(corpus, out, only="walk,graphs")
    (corpus / "new.bc").write_bytes(variant(MODULES[0], 1))
    done = bcsurvey("scan", corpus, "-o", out, "--only", "recursion")
    assert "The run also has graphs, walk." in done.stderr
    scan(corpus, tmp_path / "fresh", only=["graphs", "walk", "recursion"])
    assert contents(out) == contents(tmp_path / "fresh")


def test_the_setting_and_what_overrules_it(corpus, out):
    config = msgspec.convert({"execution": {"only": ["walk"]}}, Config)
    assert scan(corpus, out, config=config).analyses == ("census", "walk")
    shutil.rmtree(out)
    assert scan(corpus, out, config=config, only="graphs", graphs=False).analyses == ("census",)
    with pytest.raises(SurveyError, match="did you mean `walk`"):
        scan(corpus, out, only="wlak")


def test_what_is_not_chosen_is_not_imported(corpus, out):
    script = (
        "import sys, bcsurvey; bcsurvey.scan(*sys.argv[1:], only='recursion', workers=1); "
        "print(*(m.split('.')[2] for m in sorted(sys.modules) if m.startswith('bcsurvey.analyses') "
        "and m.endswith(('.scan', '.corpus'))))"
    )
    done = subprocess.run([sys.executable, "-c", script, corpus, out], capture_output=True)
    assert done.stdout == b"census recursion\n", done.stderr

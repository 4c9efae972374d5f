"""Ordinary accidents, none of which may cost a stored run."""

import shutil

import polars as pl
import pytest

from bcsurvey.analyses.registry import BY_NAME, part_of
from bcsurvey.bundled import CORPUS
from bcsurvey.errors import SurveyError
from bcsurvey.execution import concluding
from bcsurvey.execution.scan import scan
from bcsurvey.gate.check import check
from bcsurvey.store.run import open_run
from support.execution import MODULES, contents, failures, make_corpus


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("content", "message"), [(None, "no bitcode in"), (b"BC\xc0\xde", "no module could be")]
)
@pytest.mark.parametrize("options", [{}, {"graphs": False, "label": "other"}])
def test_a_scan_that_finds_no_module_leaves_the_run(corpus, out, content, message, options):
    scan(corpus, out)
    before = files_of(out)
    for module in corpus.rglob("*.bc"):
        module.write_bytes(content) if content else module.unlink()
    with pytest.raises(SurveyError, match=f"(?s){message}.*is left as it was"):
        scan(corpus, out, **options)
    assert files_of(out) == before


def test_the_same_name_in_another_project_is_refused(tmp_path, out, monkeypatch, caplog):
    for project in ("one", "two"):
        make_corpus(tmp_path / project / "build")
    monkeypatch.chdir(tmp_path / "one")
    scan("build", out)
    monkeypatch.chdir(tmp_path / "two")
    with pytest.raises(SurveyError, match=r"a run of other inputs: build, from \S+one"):
        scan("build", out)
    monkeypatch.chdir((tmp_path / "one").rename(tmp_path / "moved"))
    assert scan("build", out).manifest.reused_modules == len(MODULES)
    assert f"was scanned from {tmp_path / 'one'}" in caplog.text


def test_a_project_that_is_copied_with_its_run_goes_on(tmp_path, monkeypatch):
    monkeypatch.chdir(make_corpus(tmp_path / "one" / "build").parent)
    scan("build", "run")
    monkeypatch.chdir(shutil.copytree(tmp_path / "one", tmp_path / "two"))
    assert scan("build", "run").manifest.reused_modules == len(MODULES)


def test_stray_files_in_every_folder_do_no_harm(corpus, out):
    out.mkdir()
    (out / ".DS_Store").touch()
    before = contents(scan(corpus, out).path)
    for folder in [path for path in out.rglob("*") if path.is_dir()]:
        for name in (".DS_Store", "notes.json", "._part.parquet"):
            (folder / name).touch()
    assert scan(corpus, out).manifest.reused_modules == len(MODULES)
    assert contents(out) == before


@pytest.mark.parametrize("table", ["modules", "metadata_edges", "tbaa_conflicts"])
def test_a_part_overwritten_at_its_size_is_named_and_mended(corpus, out, table):
    before = contents(scan(corpus, out).path)
    (part,) = (out / table).iterdir()
    data = bytearray(part.read_bytes())
    data[50] ^= 1
    part.write_bytes(data)
    with pytest.raises(SurveyError, match=f"{table}/{part.name} is missing, cut short or changed"):
        open_run(out).table(table)
    scan(corpus, out)
    assert contents(out) == before


def test_the_ways_of_a_large_corpus_give_the_same_tables(tmp_path, monkeypatch):
    expected = contents(scan(CORPUS, tmp_path / "small").path)
    monkeypatch.setattr("bcsurvey.execution.concluding._IN_MEMORY_BYTES", 0)
    monkeypatch.setattr("bcsurvey.execution.concluding._PIECE_ROWS", 3)
    monkeypatch.setattr("bcsurvey.analyses.programs.corpus._ROWS_AT_ONCE", 5)
    monkeypatch.setattr("bcsurvey.analyses.programs.meetings._FEW_CLAIMS", 0)
    monkeypatch.setattr("bcsurvey.store.run._LARGE_BYTES", 0)
    assert contents(scan(CORPUS, tmp_path / "large").path) == expected


def test_a_corpus_wide_step_that_fails_costs_only_its_results(corpus, out, tmp_path, monkeypatch):
    def conclude(run_tables, *_):
        yield "findings", run_tables("findings").head(1)
        yield "findings", run_tables("findings").with_columns(pl.col("code").cast(pl.Int64))

    expected = contents(scan(corpus, tmp_path / "sound").path)
    with monkeypatch.context() as patch:
        patch.setattr(part_of(BY_NAME["cost"], "corpus"), "conclude", conclude)
        patch.setattr(concluding, "rollups", None)
        run = scan(corpus, out)
    assert run.manifest.complete
    assert list(run.manifest.failed_steps) == ["cost"]
    assert failures(run)["corpus-wide step of cost"] == "analysis-error"
    assert contents(out)["findings"] == expected["findings"]
    assert not check(out, baseline=tmp_path / "sound").passed
    scan(corpus, out)
    assert contents(out) == expected

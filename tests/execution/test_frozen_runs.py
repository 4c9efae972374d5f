"""A run that an earlier release stored opens in every later one.

`PYTHONPATH=tests python tests/execution/test_frozen_runs.py` freezes a run of the current release,
in `tests/cases/execution/`. Do that for each release, and never change those already released.
"""

import contextlib
import json
import shutil
import tarfile
import tempfile
from pathlib import Path

import msgspec
import polars as pl
import pytest

import bcsurvey
from bcsurvey.analyses.registry import TABLES
from bcsurvey.schema import COUNT, Column, Table
from bcsurvey.store.manifest import FORMAT_VERSION, write_manifest
from bcsurvey.store.storage import storage_at
from support.execution import contents

FROZEN = Path(__file__).parents[1] / "cases" / "execution"
CORPUS = Path(bcsurvey.__file__).parent / "bundled" / "corpus"


@pytest.fixture(params=sorted(FROZEN.glob("run-*.tar.xz")), ids=lambda path: path.name)
def frozen(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def test_the_current_format_has_a_frozen_run():
    versions = set()
    for path in FROZEN.glob("run-*.tar.xz"):
        with tarfile.open(path) as archive:
            versions.add(json.load(archive.extractfile("run/run.json"))["format_version"])
    assert FORMAT_VERSION in versions


def test_it_opens_and_reports(frozen):
    run = bcsurvey.open_run(frozen / "run")
    assert row_counts(run) == json.loads((frozen / "rows.json").read_text())
    text = bcsurvey.render(bcsurvey.report(run, "all"), "text")
    assert f"{run.manifest.modules} modules analysed" in text


def test_a_later_release_may_add_columns_and_drop_settings(frozen, monkeypatch):
    manifest = json.loads((frozen / "run/run.json").read_text())
    manifest["config"]["limits"]["retired"] = 1
    (frozen / "run/run.json").write_text(json.dumps(manifest | {"invented": True}))
    columns = (*TABLES["modules"].columns, Column("invented", COUNT, ""))
    monkeypatch.setitem(TABLES, "modules", Table("modules", "module", columns))
    run = bcsurvey.open_run(frozen / "run")
    assert run.table("modules").collect()["invented"].to_list() == [None] * run.manifest.modules
    assert run.config.limits.nesting == manifest["config"]["limits"]["nesting"]


def test_it_says_what_was_analysed(frozen):
    run = bcsurvey.open_run(frozen / "run")
    assert {"graphs", "recursion", "tbaa", "tbaa-conflicts", "mlir"} <= set(run.analyses)
    assert ("linking" in run.analyses) == run.has("symbols") == (run.manifest.format_version > 1)


def test_an_unfinished_one_opens(frozen):
    manifest = json.loads((frozen / "run/run.json").read_text())
    changes = {"complete": False, "modules": 0, "failures": 0, "table_checksums": {}}
    (frozen / "run/run.json").write_text(json.dumps(manifest | changes))
    run = bcsurvey.open_run(frozen / "run")
    assert run.table("modules").collect().height == run.manifest.modules == manifest["modules"]
    assert run.manifest.failures == 1


def test_copies_are_told_in_a_run_of_format_1(tmp_path):
    with tarfile.open(FROZEN / "run-0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    (part,) = (tmp_path / "run/modules").iterdir()
    modules = pl.read_parquet(part).sort("key").with_columns(content_hash=pl.lit("the same"))
    modules.write_parquet(part)
    manifest = json.loads((tmp_path / "run/run.json").read_text())
    (tmp_path / "run/run.json").write_text(json.dumps(manifest | {"table_bytes": {}}))
    run = bcsurvey.open_run(tmp_path / "run")
    marks = run.table("modules").sort("key").collect()["duplicate_of"].to_list()
    assert marks == [None] + [modules["module_id"][0]] * run.manifest.copies


def test_a_scan_can_reuse_it_or_bring_it_up_to_date(frozen, monkeypatch):
    monkeypatch.chdir(frozen)
    manifest = json.loads(Path("run/run.json").read_text())
    Path("run/run.json").write_text(json.dumps(manifest | {"directory": str(frozen)}))
    before = contents("run")
    Path("corpus").mkdir()
    Path("corpus/Makefile").touch()
    with pytest.raises(bcsurvey.SurveyError, match="left as it was"):
        bcsurvey.scan("corpus", "run")
    shutil.copytree(CORPUS, "corpus", dirs_exist_ok=True)
    bcsurvey.scan("corpus", "reusing", reuse="run")
    assert contents("run") == before
    assert bcsurvey.scan("corpus", "run").manifest.format_version == FORMAT_VERSION
    bcsurvey.scan("corpus", "fresh")
    assert contents("run") == contents("reusing") == contents("fresh")


def row_counts(run):
    return {name: run.table(name).collect().height for name in run.manifest.tables}


def freeze():
    def anonymous(member):
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    FROZEN.mkdir(exist_ok=True)
    path = FROZEN.resolve() / f"run-{bcsurvey.__version__}.tar.xz"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copytree(CORPUS, "corpus")
        Path("corpus/damaged.bc").write_bytes(b"BC\xc0\xde")
        run = bcsurvey.scan("corpus", "run", label="frozen")
        write_manifest(storage_at("run"), msgspec.structs.replace(run.manifest, directory="/"))
        Path("rows.json").write_text(json.dumps(row_counts(run)))
        with tarfile.open(path, "w:xz") as archive:
            for name in ("run", "rows.json"):
                archive.add(name, filter=anonymous)


if __name__ == "__main__":
    freeze()

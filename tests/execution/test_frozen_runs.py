"""A run that an earlier release stored opens in every later one.

`python tests/execution/test_frozen_runs.py` freezes a run of the current release, as one archive
in `tests/cases/execution/`. Do that for each release, and never change those already released.
"""

import contextlib
import json
import shutil
import tarfile
import tempfile
from pathlib import Path

import msgspec
import pytest

import bcsurvey
from bcsurvey.analyses.registry import TABLES
from bcsurvey.schema import COUNT, Column, Table
from bcsurvey.store.manifest import FORMAT_VERSION, write_manifest
from bcsurvey.store.storage import storage_at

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

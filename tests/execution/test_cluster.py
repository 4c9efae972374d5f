"""Against a real `dask scheduler` and two `dask worker` processes on loopback."""

import contextlib
import subprocess
import sys

import distributed
import fsspec
import pytest

from bcsurvey import convert_tbaa, fix
from bcsurvey.errors import SurveyError
from bcsurvey.execution.scan import scan
from bcsurvey.store.run import open_run
from support.execution import (
    MODULES,
    SMALL_BATCHES,
    contents,
    faulty_environment,
    make_corpus,
    run_job,
)
from support.sources import parquet_of
from support.surveys import bcsurvey

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A client, and the workers' processes."""
    folder = tmp_path_factory.mktemp("cluster")
    address = folder / "scheduler.json"
    with contextlib.ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", address]
            environment = faulty_environment(ONLY_GUARD_SOCKETS=1, DASK_TEMPORARY_DIRECTORY=folder)
            process = subprocess.Popen([*command, *LOOPBACK], cwd=folder, env=environment)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [start("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)]
        client = distributed.Client(scheduler_file=address, set_as_default=False)
        stack.callback(client.close)
        client.wait_for_workers(2, timeout=120)
        yield client, workers


def test_workers_that_cannot_see_an_input_give_one_error(cluster, out):
    fsspec.filesystem("memory").pipe("/only-here/a.bc", MODULES[0].read_bytes())
    with pytest.raises(SurveyError, match=r"cannot see .*memory://only-here: No such file"):
        scan("memory://only-here", out, cluster[0])


def test_workers_that_cannot_see_the_run_give_one_error(cluster, corpus):
    with pytest.raises(SurveyError, match=r"cannot see .*memory://run: not the run"):
        scan(corpus, "memory://run", cluster[0])


def test_workers_of_another_version_give_one_error(cluster, corpus, out, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("bcsurvey.execution.cluster.__version__", "0.0.1")
        with pytest.raises(SurveyError, match=r"bcsurvey is 0.0.1 here but \S+ on the worker"):
            scan(corpus, out, cluster[0])
    monkeypatch.setattr("bcsurvey.execution.scan.recipe_of", lambda _: "other")
    with pytest.raises(SurveyError, match="other versions of the analyses"):
        scan(corpus, out, cluster[0])


def test_the_command_with_relative_paths(cluster, corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bcsurvey("scan", "corpus", "-o", "run", "--scheduler", cluster[0].scheduler.address)
    assert scan(corpus.name, "serial").manifest.modules == len(MODULES)
    assert contents("run") == contents("serial")


def test_the_job_script(cluster, corpus, out):
    run_job("existing_scheduler.py", cluster[0].scheduler.address, corpus, "-o", out)
    assert open_run(out).manifest.modules == len(MODULES)


def test_fix_and_convert_tbaa(cluster, corpus, tmp_path):
    written = []
    for name, where in {"far": {"client": cluster[0]}, "near": {"workers": 1}}.items():
        fix(corpus, tmp_path / name / "fixed", goal="mlir-22", **where)
        convert_tbaa(corpus, tmp_path / name / "converted", to="size-aware", **where)
        written.append([path.read_bytes() for path in sorted((tmp_path / name).rglob("*.bc"))])
    assert written[0] == written[1] != []


def test_a_worker_killed_mid_run_loses_and_doubles_nothing(cluster, tmp_path, out, monkeypatch):
    client, workers = cluster
    corpus = make_corpus(tmp_path / "corpus", copies=6)
    rows = [module.read_bytes() for module in MODULES] * 4
    (corpus / "train-0.parquet").write_bytes(parquet_of(rows, row_group_size=4))
    monkeypatch.setattr("bcsurvey.execution.planning.list_folder", None)  # Only workers may list,
    monkeypatch.setattr("bcsurvey.execution.concluding.Run", None)  # or read the tables.

    def kill_one(progress):
        if progress.fraction > 0.2:
            workers[0].kill()

    scan(corpus, out, client, config=SMALL_BATCHES, progress=kill_one)
    assert len(client.nthreads()) == 1
    monkeypatch.undo()
    assert contents(out) == contents(scan(corpus, tmp_path / "serial", workers=1).path)

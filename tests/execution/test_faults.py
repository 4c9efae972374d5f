"""Scans that are killed, interrupted or out of space, and inputs that kill or hang a process."""

import errno
import itertools
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from bcsurvey.analyses.registry import TABLES
from bcsurvey.errors import SurveyError
from bcsurvey.execution import supervision, worker
from bcsurvey.execution.faults import isolate
from bcsurvey.execution.scan import scan
from bcsurvey.sources.items import Failure
from bcsurvey.store.run import open_run
from bcsurvey.store.storage import LocalStorage
from support.execution import (
    MODULES,
    SMALL_BATCHES,
    SMALL_BATCHES_TOML,
    contents,
    failures,
    faulty_environment,
    make_corpus,
    variant,
)
from support.sources import tar_of
from support.surveys import bcsurvey


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """A corpus, the arguments that scan it in small batches, and what that gives."""
    folder = tmp_path_factory.mktemp("reference")
    corpus = make_corpus(folder / "corpus", copies=2)
    (folder / "small.toml").write_text(SMALL_BATCHES_TOML)
    scan(corpus, folder / "run", config=SMALL_BATCHES)
    command = "scan", corpus, "--workers", 1, "--config", folder / "small.toml"
    return corpus, command, contents(folder / "run")


def assert_unfinished_but_consistent(out):
    run = open_run(out)
    assert not run.manifest.complete
    modules = run.table("modules").collect()
    assert modules.height == modules["module_id"].n_unique() == run.manifest.modules
    assert run.table("metadata_nodes").collect().height == modules["nodes"].sum()
    return run


def test_a_client_killed_again_and_again_finishes_the_run(reference, out):
    corpus, command, expected = reference
    every_file = {str(path) for path in corpus.rglob("*.*")}
    for files in (4, 2 * len(TABLES)):
        environment = faulty_environment(KILL_AT=files)
        bcsurvey(*command, "-o", out, env=environment, status=-signal.SIGKILL)
        run = assert_unfinished_but_consistent(out)
        done = set(run.table("modules").collect()["source"])
        left = set(run.unfinished().collect()["source"])
        assert left
        assert not done & left
        assert every_file - done - left <= {str(corpus / "damaged.bc"), str(corpus / "notes.txt")}
    assert scan(corpus, out).manifest.reused_modules >= len(done) > 0
    assert contents(out) == expected


def test_ctrl_c_stops_cleanly(reference, out):
    corpus, command, expected = reference
    environment = faulty_environment(KILL_AT=2 * len(TABLES), KILL_WITH="SIGINT")
    done = bcsurvey(*command, "-o", out, env=environment, status=130)
    assert done.stderr.split("\n")[-2:] == [
        "bcsurvey: interrupted. The run is unfinished; the same command resumes it.",
        "",
    ]
    assert_unfinished_but_consistent(out)
    assert not list(out.glob(".*"))
    scan(corpus, out)
    assert contents(out) == expected


def test_a_file_that_cannot_be_written_stops_cleanly(reference, out):
    corpus, command, expected = reference

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    done = bcsurvey(*command, "-o", out, preexec_fn=limit_files, status=2)
    assert "File too large" in done.stderr
    assert "the same command resumes it" in done.stderr
    assert "Traceback" not in done.stderr
    scan(corpus, out)
    assert contents(out) == expected


@pytest.mark.parametrize("stop_at", ["_plan", "run.json", "types/batch", "_receipts", "corpus/"])
def test_a_disk_that_fills_during_an_update(corpus, out, tmp_path, monkeypatch, stop_at):
    scan(corpus, out)
    shutil.copy(MODULES[0], corpus / "part0" / MODULES[1].name)
    publish = LocalStorage.publish

    def publish_until_full(self, staged, name):
        if name.startswith(stop_at):
            raise OSError(errno.ENOSPC, "No space left on device")
        publish(self, staged, name)

    with monkeypatch.context() as patch:
        patch.setattr(LocalStorage, "publish", publish_until_full)
        with pytest.raises(SurveyError, match="run: No space left on device"):
            scan(corpus, out, workers=1)
    if stop_at not in ("_plan", "run.json"):  # Until then, the earlier run stands whole.
        assert_unfinished_but_consistent(out)
    scan(corpus, out)
    assert contents(out) == contents(scan(corpus, tmp_path / "fresh").path)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_disk_that_fills_under_polars(corpus, out, monkeypatch):
    sink = pl.LazyFrame.sink_parquet
    monkeypatch.setattr(
        pl.LazyFrame, "sink_parquet", lambda rows, *_, **__: sink(rows, "/dev/full")
    )
    with pytest.raises(SurveyError, match="run: No space left on device"):
        scan(corpus, out)


def test_a_scan_that_was_superseded_commits_nothing_more(reference, out):
    def take_over(progress):
        if progress.fraction:
            (out / ".lock").write_text("newer")

    with pytest.raises(SurveyError, match="another scan has taken this run over"):
        scan(reference[0], out, config=SMALL_BATCHES, progress=take_over, workers=1)
    assert len(list((out / "_receipts").iterdir())) == 1
    assert (out / ".lock").read_text() == "newer"


def test_a_batch_done_twice_leaves_nothing_of_its_first_try(out, monkeypatch):
    scan_batch = supervision.scan_batch

    def twice(job, batch):
        with monkeypatch.context() as patch:
            patch.setattr(worker, "read", lambda *_: [Failure("a", "a", "unreadable", "for now")])
            patch.setattr(worker, "write_receipt", lambda *_: None)  # The worker dies here.
            scan_batch(job, batch)
        scan_batch(job, batch)
        return scan_batch(job, batch, None)  # Dask lost the result; there is no more to do.

    monkeypatch.setattr(supervision, "scan_batch", twice)
    run = scan(MODULES[0], out, workers=1)
    assert (run.manifest.modules, failures(run)) == (1, {})


def test_an_input_that_ends_a_process_is_the_only_loss(tmp_path, out):
    corpus, data = tmp_path / "corpus", MODULES[0].read_bytes()
    corpus.mkdir()
    members = [
        ("before.bc", data),
        ("hang-analysis.bc", variant(MODULES[0], 1)),
        ("after.bc", data),
    ]
    (corpus / "a.tar").write_bytes(tar_of(members))
    (corpus / "crash-read.bc").write_bytes(data)
    bcsurvey("scan", corpus, "-o", out, env=faulty_environment())  # With the default workers.
    run = open_run(out)
    assert failures(run) == {"a.tar!hang-analysis.bc": "timed-out", "crash-read.bc": "crashed"}
    assert sorted(run.table("modules").collect()["key"]) == ["a.tar!after.bc", "a.tar!before.bc"]
    messages = run.table("failures").collect()["message"]
    assert messages.str.contains("Segmentation fault|execution.timeout_seconds").all()
    assert scan(corpus, out).manifest.modules == 4  # Such failures are tried again.


def test_a_corpus_wide_step_that_ends_its_process_is_survived_the_second_time(corpus, out):
    environment = faulty_environment(CRASH_IN_STEP="cost")
    bcsurvey("scan", corpus, "-o", out, env=environment, status=-signal.SIGSEGV)
    bcsurvey("scan", corpus, "-o", out, env=environment)
    manifest = open_run(out).manifest
    assert (manifest.complete, manifest.reused_modules) == (True, len(MODULES))
    assert "Segmentation fault" in manifest.failed_steps["cost"]


def test_a_corpus_wide_step_that_hangs_in_a_child_is_stopped(corpus, out):
    crashing = faulty_environment(CRASH_IN_STEP="cost")
    bcsurvey("scan", corpus, "-o", out, env=crashing, status=-signal.SIGSEGV)
    bcsurvey("scan", corpus, "-o", out, env=crashing | {"STEP_FAULT": "hang"})
    assert "execution.timeout_seconds" in open_run(out).manifest.failed_steps["cost"]


@pytest.mark.parametrize("has_thread", [False, True], ids=["forked", "spawned"])
def test_a_script_without_a_main_guard_uses_two_workers(reference, out, tmp_path, has_thread):
    corpus, _, expected = reference
    script = tmp_path / "script.py"
    script.write_text(
        "import sys, threading, bcsurvey\n"
        f"if {has_thread}: threading.Thread(target=threading.Event().wait, daemon=True).start()\n"
        "bcsurvey.scan(sys.argv[1], sys.argv[2], config=sys.argv[3], workers=2)\n"
        "print('distributed' in sys.modules)\n"
    )
    command = [sys.executable, "-W", "error", script, corpus, out, reference[1][-1]]
    environment = faulty_environment(ONLY_GUARD_SOCKETS=1)
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert (done.stdout, done.stderr) == ("False\n", "")
    assert contents(out) == expected


def test_isolate_blames_exactly_the_bad_and_keeps_the_order():
    for size, step in itertools.product((1, 2, 9, 100), (1, 7, 1000)):

        def attempt(group, step=step):
            if any(number % step == 0 for number in group):
                raise ValueError
            return group

        outcomes = isolate(attempt, list(range(size)), lambda *_: [None])
        assert list(itertools.chain(*outcomes)) == [n if n % step else None for n in range(size)]

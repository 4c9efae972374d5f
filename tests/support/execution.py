"""Small corpora to scan, and ways to compare the runs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl

import bcsurvey
from bcsurvey.config import Config
from bcsurvey.settings.execution import ExecutionSettings
from bcsurvey.store.run import open_run

MODULES = sorted((Path(bcsurvey.__file__).parent / "bundled" / "corpus").glob("*.bc"))
FAULTS = Path(__file__).parent / "execution_faults"

SMALL_BATCHES = Config(execution=ExecutionSettings(batch_bytes=30_000))
SMALL_BATCHES_TOML = "[execution]\nbatch_bytes = 30_000\n"


def make_corpus(folder, copies=1):
    """Folders of the bundled modules, beside one damaged module and one unrelated file."""
    for copy in range(copies):
        (folder / f"part{copy}").mkdir(parents=True)
        for module in MODULES:
            shutil.copy(module, folder / f"part{copy}")
    (folder / "damaged.bc").write_bytes(MODULES[0].read_bytes()[:1000])
    (folder / "notes.txt").write_text("nothing of interest")
    return folder


def variant(module, number):
    """A module's bytes, with other padding after the end of its last block."""
    return module.read_bytes()[:-3] + (number + 1).to_bytes(3)


def faulty_environment(**variables):
    path = os.pathsep.join(filter(None, [str(FAULTS), os.environ.get("PYTHONPATH")]))
    return os.environ | {"PYTHONPATH": path} | {name: str(v) for name, v in variables.items()}


def run_job(script, *arguments, **options):
    command = [sys.executable, Path(__file__).parents[2] / "jobs" / script, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stderr


def contents(location):
    """All that a complete run holds, in a form that ignores the order of rows."""
    run = open_run(location)
    manifest = run.manifest
    assert manifest.complete
    frames = pl.collect_all([_rounded(run.table(name)) for name in manifest.tables])
    tables = {
        name: (frame.schema, sorted(map(repr, frame.rows())))
        for name, frame in zip(manifest.tables, frames, strict=True)
    }
    counts = manifest.modules, manifest.bitcode_bytes, manifest.failures, manifest.skipped
    return tables | {"counts": counts}


def failures(run):
    """The code of each failure, by file name."""
    rows = run.table("failures").select("source", "code").collect().rows()
    return {source.rpartition("/")[2]: code for source, code in rows}


def snapshot(folder):
    """Every file's name, identity and content."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path: (path.stat().st_ino, path.read_bytes()) for path in files}


def _rounded(frame):
    return frame.with_columns(pl.col(pl.Float64).round_sig_figs(10))  # Sums depend on their order.

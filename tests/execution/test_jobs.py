"""The scripts in `jobs/`. That for an existing scheduler is with the other cluster tests."""

import os

from bcsurvey.store.run import open_run
from support.execution import MODULES, faulty_environment, run_job
from support.sources import parquet_of

# Stand-ins for SLURM, which run a job's script on this machine. Its id is its process group.
SBATCH = """#!/bin/bash
set -m
bash -c "$(cat "$1")" >> jobs.log 2>&1 &
echo "Submitted batch job $!"
"""
SCANCEL = """#!/bin/bash
kill -KILL -- "-$1"
"""


def test_compile_dataset(tmp_path, out):
    for language in ("c", "rust"):
        (tmp_path / language).mkdir()
        shard = parquet_of([module.read_bytes() for module in MODULES])
        (tmp_path / language / "train-0.parquet").write_bytes(shard)
    run_job("compile_dataset.py", tmp_path, "-o", out, "--language", "rust")
    manifest = open_run(out).manifest
    assert (manifest.complete, manifest.modules) == (True, len(MODULES))


def test_slurm(corpus, tmp_path, out):
    for name, script in (("sbatch", SBATCH), ("scancel", SCANCEL)):
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    environment = faulty_environment(ONLY_GUARD_SOCKETS=1, PATH=path)
    loopback = "lo" if os.path.exists("/sys/class/net/lo") else "lo0"
    options = ("--jobs", 1, "--cores", 1, "--interface", loopback)
    run_job("slurm.py", corpus, "-o", out, *options, cwd=tmp_path, env=environment)
    assert open_run(out).manifest.modules == len(MODULES)
    assert "tls://127.0.0.1" in (tmp_path / "jobs.log").read_text()
    assert not list(tmp_path.glob(".bcsurvey-keys-*"))

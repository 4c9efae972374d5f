"""The scripts in `jobs/` that read and write ComPile's shards."""

import subprocess
import sys

import pyarrow.parquet as pq
import pytest

from bcsurvey.execution.scan import scan
from bcsurvey.store.run import open_run
from support.execution import MODULES, faulty_environment, run_job
from support.sources import parquet_of

DATA = [path.read_bytes() for path in MODULES]
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture
def dataset(tmp_path):
    """As ComPile is published."""
    for language in ("c", "rust"):
        (tmp_path / "ComPile/data" / language).mkdir(parents=True)
        (tmp_path / "ComPile/data" / language / "train-0.parquet").write_bytes(parquet_of(DATA))
    return tmp_path / "ComPile"


@pytest.fixture
def scheduler(tmp_path):
    """The address of one with a worker, each in a process of its own."""
    environment = faulty_environment(ONLY_GUARD_SOCKETS=1, DASK_TEMPORARY_DIRECTORY=tmp_path)

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        return subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)

    with start("scheduler", "--port", "0") as scheduler:
        address = next(line for line in scheduler.stderr if "Scheduler at" in line).split()[-1]
        with start("worker", address, "--no-nanny", "--nthreads", "1") as worker:
            yield address
            worker.kill()
        scheduler.kill()


def test_compile_as_it_is_published(dataset, tmp_path):
    run_job("compile_dataset.py", dataset, "-o", tmp_path / "run")
    assert open_run(tmp_path / "run").manifest.modules == 2 * len(DATA)


def test_a_selection_is_extracted_on_a_cluster(dataset, scheduler, tmp_path):
    run = scan(dataset, tmp_path / "run", workers=1, only=["recursion"])
    options = ("-o", tmp_path / "out", "--where", "size_bytes < 20000", "--shard-bytes", 5000)
    environment = faulty_environment(ONLY_GUARD_SOCKETS=1)
    run_job("extract_selection.py", scheduler, run.path, *options, env=environment)
    assert len(list((tmp_path / "out").iterdir())) > 1
    contents = pq.read_table(tmp_path / "out")["content"].to_pylist()
    assert sorted(contents) == sorted({data for data in DATA if len(data) < 20000})

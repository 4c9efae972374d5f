"""Scans many small modules on a real Dask cluster on loopback, and kills a worker on the way.

    python benchmarks/cluster.py BITCODE_FOLDER SCRATCH_FOLDER [--modules 1000000] [--only NAMES]

It prints the peak memory of the client, and of the child that does the surviving worker's work. The
input is shards of the smallest `.bc` file under the first folder, each row made distinct, in
packages of 100 modules.
"""

import argparse
import contextlib
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import distributed
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

import bcsurvey
from bcsurvey.execution.progress import Progress
from scale import MB, SAMPLE_SECONDS, distinct, peak_bytes

ROWS_PER_SHARD, ROWS_PER_PACKAGE = 10_000, 100
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def build_shards(content: bytes, modules: int, folder: Path) -> None:
    folder.mkdir(parents=True)
    for first in range(0, modules, ROWS_PER_SHARD):
        numbers = range(first, min(first + ROWS_PER_SHARD, modules))
        contents = [distinct(content, number) for number in numbers]
        packages = [str(number // ROWS_PER_PACKAGE) for number in numbers]
        rows = pa.table({"content": contents, "package_source": packages})
        pq.write_table(rows, folder / f"{first}.parquet", compression="none", use_dictionary=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("bitcode", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--modules", type=int, default=1_000_000)
    parser.add_argument("--only")
    options = parser.parse_args()
    folder = options.scratch.resolve() / "cluster"
    shutil.rmtree(folder, ignore_errors=True)
    smallest = min(options.bitcode.rglob("*.bc"), key=lambda path: path.stat().st_size)
    with ProcessPoolExecutor(1) as builder:  # So that its memory does not count as the client's.
        content = smallest.read_bytes()
        builder.submit(build_shards, content, options.modules, folder / "shards").result()
    address = folder / "scheduler.json"

    with contextlib.ExitStack() as stack:

        def start(*arguments: str) -> subprocess.Popen[bytes]:
            command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", str(address)]
            process = subprocess.Popen([*command, *LOOPBACK], cwd=folder, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        def kill_one(progress: Progress) -> None:
            if progress.fraction > 1 / 2:
                workers[0].kill()

        def watch() -> None:
            while not is_over.wait(SAMPLE_SECONDS):
                with contextlib.suppress(psutil.Error, OSError, TypeError):
                    children = psutil.Process(workers[1].pid).children()
                    peaks.append(max(map(peak_bytes, children), default=0))

        peaks, is_over = [0], threading.Event()
        stack.callback(is_over.set)
        start("scheduler", "--port", "0")
        workers = [start("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)]
        client = stack.enter_context(distributed.Client(scheduler_file=address))
        client.wait_for_workers(len(workers))
        threading.Thread(target=watch).start()
        for case in ("First scan", "Repeated"):
            began = time.perf_counter()
            manifest = bcsurvey.scan(
                folder / "shards", folder / "run", client, only=options.only, progress=kill_one
            ).manifest
            print(
                f"{case}: {manifest.modules:,} modules, {manifest.failures} failures, "
                f"{time.perf_counter() - began:.0f} s, {len(client.nthreads())} of 2 workers left, "
                f"client {peak_bytes(psutil.Process()) / MB:.0f} MB, "
                f"worker {max(peaks) / MB:.0f} MB"
            )
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()

"""Measures how a scan grows: its time, its workers' memory, and the memory of reports.

    python benchmarks/scale.py BITCODE_FOLDER SCRATCH_FOLDER [--scale 0.02] [--only shards]

From the `.bc` files under the first folder it builds three inputs in the second, each also at a
tenth of its size: 5 GB of shards in ComPile's layout, 100,000 small files, and one module of
200 MB. They take 7 GB and are kept for the next time. Run it on a quiet machine. It prints the
table of docs/speed.md.
"""

import argparse
import contextlib
import itertools
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import llvmlite.binding as llvm
import polars as pl
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from bcsurvey.store.run import open_run

MB = 1_000_000
COMPILE_BYTES = 602_000 * MB
SHARD_BYTES = 500 * MB
SMALL_FILE_BYTES = 16_000
FILES_PER_FOLDER = 500
WORKER_BASE_BYTES, WORKER_BYTES_PER_MODULE_BYTE = 600 * MB, 10
UNSHARED_LINKAGES = ("appending", "internal", "private")
SAMPLE_SECONDS = 0.1


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float  # Children included.
    own_bytes: int  # Peak resident memory of the process itself,
    child_bytes: int  # and of the largest of its children.


class Row(NamedTuple):
    name: str
    modules: int
    bitcode_bytes: int
    seconds: tuple[float, float]  # With one worker, and with two.
    cpu_seconds: tuple[float, float]  # With graphs, and without.
    disk_bytes: tuple[int, int]  # Likewise.
    worker_bytes: tuple[int, int]  # The peak, and what is allowed.
    client_bytes: int
    report_bytes: int


def distinct(content: bytes, number: int) -> bytes:
    """With other padding after its last block, since identical modules are analysed once."""
    return content[:-3] + number.to_bytes(3)


def build_shards(modules: list[Path], size: int, folder: Path) -> None:
    """Uncompressed, with one row group in each. Ten at least, so that two workers can share."""
    count = max(10, size // SHARD_BYTES)
    supply = enumerate(itertools.cycle(modules))
    for number in range(count):
        rows, filled = [], 0
        while filled < size // count:
            serial, module = next(supply)
            content, package = distinct(module.read_bytes(), serial), module.parent.name
            rows.append({"content": content, "package_source": package, "language": "c"})
            filled += len(content)
        (folder / "c").mkdir(exist_ok=True)
        path = folder / "c" / f"train-{number}.parquet"
        pq.write_table(pa.Table.from_pylist(rows), path, compression="none", use_dictionary=False)


def build_files(modules: list[Path], count: int, folder: Path) -> None:
    small = [module for module in modules if module.stat().st_size <= SMALL_FILE_BYTES]
    supply = itertools.cycle(small or [min(modules, key=lambda module: module.stat().st_size)])
    for number, module in zip(range(count), supply, strict=False):
        place = folder / str(number // FILES_PER_FOLDER)
        place.mkdir(exist_ok=True)
        (place / f"{number}.bc").write_bytes(distinct(module.read_bytes(), number))


def build_module(modules: list[Path], size: int, folder: Path) -> None:
    """Links copies of one piece, which is made of the largest module and its largest neighbours.

    Each link visits all that is there already, so there must be few of them.
    """
    by_size = sorted(modules, key=lambda module: module.stat().st_size, reverse=True)
    neighbours = (linkable(path) for path in by_size if path.parent == by_size[0].parent)
    piece = linked(itertools.cycle(neighbours), size // 8)
    (folder / "whole.bc").write_bytes(linked(itertools.repeat(piece), size))


def linkable(path: Path) -> bytes:
    """Without what llvmlite cannot rename: comdats would merge the copies, and aliases clash."""
    text = str(llvm.parse_bitcode(path.read_bytes(), llvm.create_context()))
    text = re.sub(r"(?m)^\$.*|,? comdat(\(\$[^)]*\))?(?=[ ,]|$)", "", text)
    text = re.sub(r"(?m)^(@\S+ = )[\w ]*\balias ", r"\1internal alias ", text)
    return llvm.parse_assembly(text, llvm.create_context()).as_bitcode()


def linked(supply: Iterator[bytes], size: int) -> bytes:
    """Renamed copies of the modules, until they reach the size."""
    whole, bitcode = llvm.parse_assembly(""), b""
    goal, taken = size / 2, 0
    while len(bitcode) < size:
        while taken < goal:
            data = next(supply)
            copy = llvm.parse_bitcode(data)
            for symbol in (*copy.functions, *copy.global_variables):
                if not symbol.is_declaration and symbol.linkage.name not in UNSHARED_LINKAGES:
                    symbol.name, symbol.linkage = f"{symbol.name}.{taken}", "external"
            whole.link_in(copy)
            taken += len(data)
        bitcode = whole.as_bitcode()
        goal = 1.05 * size * taken / len(bitcode)  # Linking merges what the copies share.
    return bitcode


INPUTS: dict[str, tuple[Callable[[list[Path], int, Path], None], int]] = {
    "shards": (build_shards, 5000 * MB),
    "files": (build_files, 100_000),
    "module": (build_module, 200 * MB),
}


def built(kind: str, modules: list[Path], scale: float, scratch: Path) -> Path:
    build, full_size = INPUTS[kind]
    size = round(full_size * scale)
    folder = scratch / f"{kind}-{size}"
    if not folder.exists():
        partial = scratch / "partial"
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        build(modules, size, partial)
        partial.rename(folder)
    return folder


def measure(*arguments: object) -> Usage:
    """Runs a command of bcsurvey, and samples its memory."""
    before, start = os.times(), time.perf_counter()
    command = [sys.executable, "-m", "bcsurvey", *map(str, arguments)]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    own = child = 0
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            own = max(own, peak_bytes(process))
            child = max([child, *map(peak_bytes, process.children())])
        time.sleep(SAMPLE_SECONDS)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed")
    after = os.times()
    cpu = sum(after[2:4]) - sum(before[2:4])
    return Usage(time.perf_counter() - start, cpu, own, child)


def peak_bytes(process: psutil.Process) -> int:
    """Linux keeps the peak, so that none falls between two samples."""
    with contextlib.suppress(OSError, IndexError):
        status = Path(f"/proc/{process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024
    return int(process.memory_info().rss)


def scan(corpus: Path, run: Path, *options: object) -> Usage:
    shutil.rmtree(run, ignore_errors=True)
    return measure("scan", corpus, "-o", run, *options)


def examine(corpus: Path, run: Path, start_up: float) -> Row:
    scan(corpus, run)  # Brings the input into the page cache.
    results_only = scan(corpus, run, "--workers", 1, "--no-graphs")
    results_bytes = disk_bytes(run)
    one, two = (scan(corpus, run, "--workers", workers) for workers in (1, 2))
    stored = open_run(run)
    if stored.manifest.failures:
        sys.exit(f"{stored.manifest.failures} inputs of {corpus} failed; see {run}")
    largest = stored.table("modules").select(pl.max("size_bytes")).collect().item()
    return Row(
        name=corpus.name.partition("-")[0],
        modules=stored.manifest.modules,
        bitcode_bytes=stored.manifest.bitcode_bytes,
        seconds=(one.seconds, two.seconds),
        cpu_seconds=(one.cpu_seconds - start_up, results_only.cpu_seconds - start_up),
        disk_bytes=(disk_bytes(run), results_bytes),
        worker_bytes=(two.child_bytes, WORKER_BASE_BYTES + WORKER_BYTES_PER_MODULE_BYTE * largest),
        client_bytes=two.own_bytes,
        report_bytes=measure("report", run, "all").own_bytes,
    )


def cells(row: Row) -> dict[str, str]:
    def pair(values: tuple[float, float], unit: float, style: str) -> str:
        return " / ".join(format(value / unit, style) for value in values)

    return {
        "Input": row.name,
        "Modules": f"{row.modules:,}",
        "MB": f"{row.bitcode_bytes / MB:,.0f}",
        "Seconds, 1 / 2 workers": pair(row.seconds, 1, ".1f"),
        "CPU s per GB": pair(row.cpu_seconds, row.bitcode_bytes / 1e9, ".1f"),
        "Run size per GB": pair(row.disk_bytes, row.bitcode_bytes, ".2f"),
        "Worker MB / allowed": pair(row.worker_bytes, MB, ",.0f"),
        "Client MB": f"{row.client_bytes / MB:,.0f}",
        "Report MB": f"{row.report_bytes / MB:,.0f}",
    }


def projection(shards: Row) -> str:
    factor = COMPILE_BYTES / shards.bitcode_bytes
    hours = [seconds * factor / 3600 for seconds in shards.cpu_seconds]
    gigabytes = [size * factor / 1e9 for size in shards.disk_bytes]
    return (
        f"Projected for ComPile: {hours[0]:.1f} core-hours and {gigabytes[0]:.0f} GB of disk, or "
        f"{hours[1]:.1f} core-hours and {gigabytes[1]:.0f} GB with `--no-graphs`."
    )


def disk_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("bitcode", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--scale", type=float, default=1, help="a factor for every size")
    parser.add_argument("--only", choices=INPUTS, action="append")
    options = parser.parse_args()
    modules = sorted(options.bitcode.rglob("*.bc"))
    if not modules:
        parser.error(f"{options.bitcode} holds no .bc file")

    run = options.scratch / "scale-run"
    smallest = min(modules, key=lambda module: module.stat().st_size)
    scan(smallest, run)  # Compiles the kernels.
    start_up = scan(smallest, run).cpu_seconds
    print(f"Start-up takes {start_up:.2f} CPU s, which CPU s per GB leaves out.\n")
    rows: list[Row] = []
    for kind, share in itertools.product(options.only or INPUTS, (0.1, 1)):
        corpus = built(kind, modules, options.scale * share, options.scratch)
        rows.append(examine(corpus, run, start_up))
        line = cells(rows[-1])
        if len(rows) == 1:
            print(f"| {' | '.join(line)} |\n|{'---|' * len(line)}")
        print(f"| {' | '.join(line.values())} |", flush=True)
    if shards := [row for row in rows if row.name == "shards"]:
        print(f"\n{projection(shards[-1])}")
    shutil.rmtree(run)


if __name__ == "__main__":
    main()

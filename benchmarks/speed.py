"""Our speed against LLVM's, as the Markdown tables of docs/speed.md.

    python benchmarks/speed.py CORPUS [SECTION...]

The sections are ratios, profile, writers, today, forms, latency and workers. The last table holds
what they measured against the goals.

Each folder in CORPUS is a part. `corpus.py` builds the reference corpus; any other will do.
"""

import contextlib
import cProfile
import itertools
import math
import os
import pstats
import resource
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import llvmlite.binding as llvm
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

import bcsurvey
from bcsurvey.analyses.registry import ANALYSES
from bcsurvey.bundled import CORPUS as DEMO
from bcsurvey.sources.corpus import read_inputs
from bcsurvey.sources.items import ModuleBytes
from bcsurvey.store.parquet import PartWriter
from scale import distinct

ROUNDS = 3
STEADY_BYTES = 200e6  # A part is scanned in this many copies, so that start-up is a small share.
CLUSTER_BYTES = 2e9
SAMPLE = 24
ALONE = ("recursion", "tbaa", "linking", "code", "mlir", "spirv", "debug-size", "walk")
COMMAND = (sys.executable, "-m", "bcsurvey")
SMALL_FILES, TWO_WORKERS = "Files of 4 KB, default scan", "Two workers against one, on 2 GB"
GOALS = {  # The least ratio, and the aim.
    "The default scan": (5, 10),
    **{f"`--only {name}`": (10, 20) for name in ("recursion", "tbaa", "linking", "code")},
    "`--only mlir`": (8, 12),
    SMALL_FILES: (3, 5),
    TWO_WORKERS: (1.85, 1.95),
}

measured = defaultdict(dict)  # Ratios, by work and then by part.


def cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timed(work, *arguments, clock=cpu_seconds, **options):
    start = clock()
    work(*arguments, **options)
    return clock() - start


def run(*command, **options):
    subprocess.run(list(map(str, command)), check=True, capture_output=True, **options)


def wall(*arguments, **options):
    return timed(run, *COMMAND, *arguments, clock=time.perf_counter, **options)


def modules_of(path):
    items = read_inputs(path, bcsurvey.Config().limits)
    return [bytes(item.data) for item in items if isinstance(item, ModuleBytes)]


def megabytes(modules):
    return sum(map(len, modules)) / 1e6


def baseline(modules):
    """Seconds in `parse_bitcode` alone: making the context and freeing the module are left out."""
    seconds = 0
    for module in modules:
        with llvm.create_context() as context:
            start = cpu_seconds()
            parsed = llvm.parse_bitcode(module, context)
            seconds += cpu_seconds() - start
            parsed.close()
    return seconds


def copied(part, count, folder):
    """No two copies of a module are identical, so each costs the whole work."""
    for path in filter(Path.is_file, part.rglob("*")):
        content = bytearray(path.read_bytes())
        places = [(content.index(module), module) for module in modules_of(path)]
        for number in range(count):
            for start, module in places:
                content[start : start + len(module)] = distinct(module, number)
            copy = folder / str(number) / path.relative_to(part)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
    return folder


def steady(part, scratch, size=STEADY_BYTES):
    """Enough copies of a part, and all their modules."""
    modules = modules_of(part)
    count = math.ceil(size / 1e6 / megabytes(modules))
    shutil.rmtree(scratch / "copies", ignore_errors=True)
    return copied(part, count, scratch / "copies"), modules, count


def scan_seconds(path, **options):
    with tempfile.TemporaryDirectory() as output:
        return timed(bcsurvey.scan, path, output, workers=1, **options)


def table(title, header, rows):
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def compared(path, modules, count, choices=(None,)):
    """The baseline in MB/s, and each scan's speed as a multiple of it: the best of some rounds."""
    rounds = [
        (baseline(modules) * count, *(scan_seconds(path, only=only) for only in choices))
        for _ in range(ROUNDS)
    ]
    parse, *ours = map(min, zip(*rounds, strict=True))
    return megabytes(modules) * count / parse, [parse / seconds for seconds in ours]


def cells(speed, multiples):
    return [f"{speed:.1f}", *(f"{multiple:.1f}x" for multiple in multiples)]


def ratios(corpus, scratch):
    def row(part):
        copies, modules, count = steady(part, scratch)
        speed, multiples = compared(copies, modules, count, (None, *ALONE))
        for only, multiple in zip((None, *ALONE), multiples, strict=True):
            measured[f"`--only {only}`" if only else "The default scan"][part.name] = multiple
        with tempfile.TemporaryDirectory() as run:
            once = baseline(modules) / timed(bcsurvey.scan, part, run, workers=1)
            stored = sum(path.stat().st_size for path in Path(run).rglob("*") if path.is_file())
        share = stored / 1e6 / megabytes(modules)
        return [part.name, *cells(speed, [*multiples, once]), f"{share:.2f}"]

    alone = (f"`{name}`" for name in ALONE)
    header = ("Part", "LLVM, MB/s", "Default", *alone, "Default, one copy", "Run / bitcode")
    table("Per core, against parse_bitcode", header, map(row, sorted(corpus.iterdir())))


def profile(corpus, scratch):
    """Where a scan's time goes. A shared model counts toward the first that asks for it."""
    folders = {each.name: each.name.replace("-", "_") for each in ANALYSES}
    stages = {
        "Reader": ("bitcode/reader.py", "add"),
        **{f"`{name}`": (f"/{folder}/scan.py", "analyse") for name, folder in folders.items()},
        "Parquet": ("store/parquet.py", "_flush"),
        "Corpus-wide": ("execution/finishing.py", "finish"),
    }

    def column(part):
        copies, modules, count = steady(part, scratch)
        whole = scan_seconds(copies) / baseline(modules) / count
        with cProfile.Profile(subcalls=False, builtins=False) as profiler:
            scan_seconds(copies)
        taken = pstats.Stats(profiler)
        shares = [
            sum(
                seconds / taken.total_tt
                for (file, _, function), (*_, seconds, _) in taken.stats.items()
                if file.endswith(suffix) and function == name
            )
            for suffix, name in stages.values()
        ]
        return [f"{100 * whole * share:.1f}" for share in (*shares, 1 - sum(shares), 1)]

    parts = sorted(corpus.iterdir())
    rows = zip((*stages, "The rest", "All"), *map(column, parts), strict=True)
    table("Percent of the baseline's time", ("Stage", *(part.name for part in parts)), rows)


def writers(corpus, scratch):
    """Only the writing of one batch's tables, which are ready in memory."""
    file = scratch / "part.parquet"

    def ours(rows):
        with contextlib.closing(PartWriter(file, rows.schema)) as writer:
            writer.write(rows)

    ways = {
        "pyarrow, as set up here": (lambda rows: rows, ours),
        "pyarrow's defaults": (lambda rows: rows, lambda rows: pq.write_table(rows, file)),
        "polars, with LZ4": (
            pl.from_arrow,
            lambda rows: rows.write_parquet(file, compression="lz4"),
        ),
    }

    def column(part):
        copies, modules, count = steady(part, scratch, bcsurvey.Config().execution.batch_bytes)
        chunks = list(bcsurvey.read(copies, analyses=True))
        tables = [pa.concat_tables(chunk[name] for chunk in chunks) for name in chunks[0]]
        tables = [rows.unify_dictionaries() for rows in tables if len(rows)]
        parse = min(baseline(modules) for _ in range(ROUNDS)) * count
        for convert, write in ways.values():
            ready = map(convert, tables)
            seconds = sum(min(timed(write, rows) for _ in range(ROUNDS)) for rows in ready)
            yield f"{100 * seconds / parse:.1f}"

    parts = sorted(corpus.iterdir())
    rows = zip(ways, *map(column, parts), strict=True)
    table("Percent of the baseline's time", ("Writer", *(part.name for part in parts)), rows)


def today(corpus, _scratch):
    tools = {
        "`opt`": ("opt-22", "-disable-output", "-passes=print<func-properties>"),
        "`llvm-dis`": ("llvm-dis-22", "-o", os.devnull),
    }

    def row(part):
        modules = modules_of(part)
        sample = modules[:: math.ceil(len(modules) / SAMPLE)]
        seconds = [sum(timed(run, *tool, input=data) for data in sample) for tool in tools.values()]
        return [part.name, *(f"{megabytes(sample) / taken:.1f}" for taken in seconds)]

    table("One process per module, MB/s", ("Part", *tools), map(row, sorted(corpus.iterdir())))


def forms(corpus, scratch):
    """The same work on other forms of input."""
    mixed = [data for part in sorted(corpus.iterdir()) for data in modules_of(part)[::4]]
    tiny = [distinct(data, number) for number in range(3000) for data in modules_of(DEMO)]
    four = [distinct(data, number) for number in range(4) for data in mixed]

    def files(modules, name):
        (scratch / name).mkdir()
        for number, data in enumerate(modules):
            (scratch / name / f"{number}.bc").write_bytes(data)
        return scratch / name

    def archive(mode):
        with tarfile.open(scratch / mode, mode) as tar:
            tar.add(scratch / "files")
        return scratch / mode

    def shard():
        pq.write_table(pa.table({"content": four}), scratch / "shard", compression="none")
        return scratch / "shard"

    def rows():
        speed, multiples = compared(files(tiny, "tiny"), tiny, 1)
        measured[SMALL_FILES]["the demo's modules"] = multiples[0]
        yield [f"{len(tiny):,} files of 4 KB", *cells(speed, multiples)]
        for name, path in (
            ("A quarter of every part, as files", files(four, "files")),
            ("The same in a tar", archive("w")),
            ("The same in a tar.gz", archive("w:gz")),
            ("The same in a Parquet shard", shard()),
        ):
            yield [name, *cells(*compared(path, mixed, 4))]

    table("Other forms of input", ("Input", "LLVM, MB/s", "Default"), rows())
    sample = files(mixed[::4], "sample")
    (scratch / "text").mkdir()
    for path in sample.iterdir():
        run("opt-22", "-S", path, "-o", scratch / "text" / f"{path.stem}.ll")
    assembling = sum(timed(run, "llvm-as-22", "-o", os.devnull, p) for p in scratch.glob("text/*"))
    scanning = timed(run, *COMMAND, "scan", scratch / "text", "-o", scratch / "run", "--workers=1")
    print(f"\nScanning `.ll` text takes {scanning / assembling:.2f} of the time of `llvm-as`.")


def latency(corpus, scratch):
    numbers = itertools.count()

    def scan_small(**options):
        return wall("scan", DEMO / "lend.bc", "-o", scratch / str(next(numbers)), **options)

    def best(measure, *arguments):
        return f"{min(measure(*arguments) for _ in range(ROUNDS)):.2f}"

    whole = scratch / "whole"
    bcsurvey.scan(corpus, whole)
    first = scan_small(env=os.environ | {"BCSURVEY_CACHE_DIR": str(scratch / "cache")})
    rows = [
        ("`--help`", best(wall, "--help")),
        ("Scanning one small file", best(scan_small)),
        ("The same as the first run ever, compiling", f"{first:.0f}"),
        (
            "Start-up within a process: a `scan` of one small file",
            best(scan_seconds, DEMO / "lend.bc"),
        ),
        ("`report` on the whole corpus", best(wall, "report", whole)),
        ("`diff`", best(wall, "diff", whole, whole)),
        ("`check`", best(wall, "check", whole, "--baseline", whole)),
        ("`trend` of ten such runs", best(wall, "trend", *[whole] * 10)),
    ]
    table("Wall time", ("Command", "Seconds"), rows)


def workers(corpus, scratch):
    size = megabytes(modules_of(corpus)) * 1e6
    count = math.ceil(CLUSTER_BYTES / size)
    big = copied(corpus, count, scratch / "copies")

    def seconds(workers):
        """Of a scan, and of its repetition, which has all the steps but the batches."""
        shutil.rmtree(scratch / "run", ignore_errors=True)
        return [wall("scan", big, "-o", scratch / "run", "--workers", workers) for _ in range(2)]

    rounds = [[*seconds(1), *seconds(2)] for _ in range(ROUNDS)]
    one, again_one, two, again_two = map(min, zip(*rounds, strict=True))
    measured[TWO_WORKERS]["the whole corpus"] = one / two
    rows = {
        "The whole scan": (one, two),
        "The same again, with no batch to scan": (again_one, again_two),
        "The difference": (one - again_one, two - again_two),
    }
    table(
        "Wall time",
        (f"{size * count / 1e9:.1f} GB", "One worker, s", "Two, s", "Ratio"),
        ([name, f"{a:.1f}", f"{b:.1f}", f"{a / b:.2f}x"] for name, (a, b) in rows.items()),
    )


def goals():
    def row(work):
        (least, aim), parts = GOALS[work], measured[work]
        digits = 2 if least < 2 else 1
        ends = sorted({min(parts.values()), max(parts.values())})
        missed = [part for part, multiple in parts.items() if multiple < least]
        where = "All" if len(missed) == len(parts) else ", ".join(missed) or "None"
        return [work, f"{least}x", f"{aim}x", " to ".join(f"{e:.{digits}f}x" for e in ends), where]

    header = ("Work", "Least", "Aim", "Measured", "Parts below the least")
    table("Against the goals", header, (row(work) for work in GOALS if measured[work]))


def main(corpus, *chosen):
    cores = os.sched_getaffinity(0)
    for section in (ratios, profile, writers, today, forms, latency, workers):
        if section.__name__ in chosen or not chosen:
            os.sched_setaffinity(0, cores if section in (latency, workers) else {min(cores)})
            with tempfile.TemporaryDirectory() as scratch:
                scan_seconds(DEMO)  # Loads every kernel and library.
                section(Path(corpus), Path(scratch))
    goals()


if __name__ == "__main__":
    main(*sys.argv[1:])

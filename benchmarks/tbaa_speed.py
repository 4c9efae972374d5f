"""What TBAA costs, in CPU time against LLVM's bare `parse_bitcode` of the same modules.

    python benchmarks/tbaa_speed.py FOLDER...

The scan's share is measured on enough copies of a folder to fill a few batches.
"""

import math
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import psutil

import bcsurvey
from bcsurvey.analyses.census import scan as census
from bcsurvey.analyses.context import Context
from bcsurvey.analyses.survey import chunks
from bcsurvey.analyses.tbaa import scan
from bcsurvey.analyses.tbaa_conflicts import corpus
from bcsurvey.bitcode.reader import Reader
from bcsurvey.sources.items import ModuleBytes
from bcsurvey.store.parquet import PartWriter
from speed import baseline, megabytes, modules_of

ROUNDS = 3
MEGABYTES = 100
CONFIG = bcsurvey.Config()


def contexts(modules):
    reader, first = Reader(), 0
    for items in chunks(ModuleBytes(f"{n}", f"{n}", data) for n, data in enumerate(modules)):
        reader.clear()
        for item in items:
            reader.add(item.data)
        yield Context(reader.batch, items, np.arange(first, first + len(items)), CONFIG, True)
        first += len(items)


def scan_seconds(modules, scratch):
    seconds, writers = Counter(), {}

    def timed(step, work, *arguments):
        start = time.process_time()
        result = work(*arguments)
        seconds[step] += time.process_time() - start
        return result

    for context in contexts(modules):
        listing = [rows for rows in census.analyse(context) if rows.name == "modules"]
        for name, rows in listing + timed("analyse", list, scan.analyse(context)):
            step = "census" if name == "modules" else "write"
            if name not in writers:
                writers[name] = timed(step, PartWriter, scratch / name, rows.schema)
            timed(step, writers[name].write, rows)
    writers.pop("modules").close()
    del seconds["census"]
    for writer in writers.values():
        timed("write", writer.close)
    if "tbaa_types" in writers:
        timed("link", list, corpus.conclude(lambda name: pl.scan_parquet(scratch / name), CONFIG))
    return seconds


def cpu_seconds():
    """With those of the LLVM child, which stays alive."""
    children = psutil.Process().children()
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in children)


def conversion_seconds(folder, scratch):
    seconds = []
    for to in ("size-aware", "struct-path"):
        start = cpu_seconds()
        bcsurvey.convert_tbaa(folder, scratch / to, to=to, workers=1)
        seconds.append(cpu_seconds() - start)
    return max(seconds)  # In the other direction, modules are only copied.


def measure(folder, scratch):
    modules = modules_of(folder)
    copies = math.ceil(MEGABYTES / megabytes(modules))
    parse = min(baseline(modules) for _ in range(ROUNDS))
    rounds = [scan_seconds(modules * copies, scratch) for _ in range(ROUNDS)]
    shares = {step: min(each[step] for each in rounds) / copies / parse for step in rounds[0]}
    steps = ", ".join(f"{step} {share:.2%}" for step, share in shares.items())
    print(f"{folder.name}: scan {sum(shares.values()):.2%} ({steps})", end="; ", flush=True)
    converting = min(conversion_seconds(folder, scratch / str(n)) for n in range(2))
    print(f"convert-tbaa {converting / parse:.1f}x, {megabytes(modules) / converting:.1f} MB/s")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as temporary:
            measure(Path(argument), Path(temporary))

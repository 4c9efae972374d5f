"""What TBAA costs, in CPU time.

    python benchmarks/tbaa_speed.py FOLDER...

First comes its share of LLVM's bare parse, for each batch. Then the search for conflicts runs on
the folder's tables, repeated until they describe 100,000 modules. A mixed build is the worst case.
"""

import math
import resource
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

import bcsurvey
from bcsurvey.analyses.context import Context
from bcsurvey.analyses.registry import TABLES
from bcsurvey.analyses.survey import chunks
from bcsurvey.analyses.tbaa import scan as statistics
from bcsurvey.analyses.tbaa_conflicts import corpus, spec
from bcsurvey.analyses.tbaa_conflicts import scan as conflicts
from bcsurvey.bitcode.reader import Reader
from bcsurvey.sources.items import ModuleBytes
from bcsurvey.store.parquet import PartWriter
from speed import baseline, megabytes, modules_of

ROUNDS = 3
MEGABYTES = 50
MODULES = 100_000
COPIES_PER_PART = 50
CONFIG = bcsurvey.Config()


def contexts(modules):
    reader, first = Reader(conflicts.KEEPS), 0
    for items in chunks(ModuleBytes(f"{n}", f"{n}", data) for n, data in enumerate(modules)):
        reader.clear()
        for item in items:
            reader.add(item.data)
        yield Context(reader.batch, items, np.arange(first, first + len(items)), CONFIG, True)
        first += len(items)


def batch_seconds(modules, scratch):
    """With writing the tables. The model that both analyses share counts for the first."""
    seconds, writers = Counter(), {}
    for context in contexts(modules):
        for step, analysis in (("tbaa-conflicts", conflicts), ("tbaa", statistics)):
            start = time.process_time()
            for name, rows in analysis.analyse(context):
                if name not in writers:
                    writers[name] = PartWriter(scratch / name, rows.schema)
                writers[name].write(rows)
            seconds[step] += time.process_time() - start
    start = time.process_time()
    for writer in writers.values():
        writer.close()
    seconds["closing"] = time.process_time() - start
    return seconds


def repeat_tables(run, copies, scratch):
    """Each copy has links of its own."""
    links = run.table("programs").select(pl.max("program_id")).collect().item() + 1
    counted = run.table("modules").filter(pl.col("duplicate_of").is_null()).select("module_id")
    copy = pl.col("copy")
    for name in ("modules", "symbols", "programs", *(each.name for each in spec.ANALYSIS.tables)):
        rows = run.table(name).join(counted, on="module_id", how="semi").collect()
        changes = [pl.col("module_id") ^ copy]
        if name == "programs":
            changes += [(pl.col("program_id") + links * copy).cast(pl.Int32)]
            changes += [pl.format("{} {}", "program", copy).alias("program")]
        (scratch / name).mkdir()
        for first in range(0, copies, COPIES_PER_PART):
            numbers = pl.DataFrame({"copy": range(first, min(first + COPIES_PER_PART, copies))})
            part = numbers.join(rows, how="cross").with_columns(changes).drop("copy")
            part.write_parquet(scratch / name / f"{first}.parquet")


def search(folder, scratch):
    run = bcsurvey.scan(folder, scratch / "run", only="tbaa", workers=1)
    repeat_tables(run, math.ceil(MODULES / (run.manifest.modules - run.manifest.copies)), scratch)
    start, counts = time.process_time(), Counter()
    for name, frame in corpus.conclude(lambda name: pl.scan_parquet(scratch / name), CONFIG):
        counts[name] += sum(map(len, frame.select(TABLES[name].schema.names).collect_batches()))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    return f"{time.process_time() - start:.1f} s, {peak} MB, {counts['findings']:,} findings"


def measure(folder, scratch):
    modules = modules_of(folder)
    copies = math.ceil(MEGABYTES / megabytes(modules))
    parse = min(baseline(modules) for _ in range(ROUNDS))
    (parts := scratch / "parts").mkdir()
    rounds = [batch_seconds(modules * copies, parts) for _ in range(ROUNDS)]
    shares = {step: min(each[step] for each in rounds) / copies / parse for step in rounds[0]}
    steps = ", ".join(f"{step} {share:.2%}" for step, share in shares.items())
    print(f"{folder.name}: {sum(shares.values()):.2%} of the parse ({steps})", flush=True)
    print(f"  conflicts among {MODULES:,} modules: {search(folder, scratch)}")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as temporary:
            measure(Path(argument), Path(temporary))

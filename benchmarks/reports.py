"""Times every report of a run, each in a fresh process, and notes its peak memory.

    python benchmarks/reports.py RUN
    python benchmarks/reports.py RUN --grow 2000000 -o BIG

`--grow` first repeats the run's rows until it has that many modules. Each repeat has paths of its
own, and each tenth repeat new names for all types and subjects.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import msgspec
import polars as pl

from bcsurvey.analyses.registry import TABLES
from bcsurvey.reports.settings import SECTIONS
from bcsurvey.store import layout
from bcsurvey.store.manifest import write_manifest
from bcsurvey.store.run import Run, open_run
from bcsurvey.store.storage import storage_at

ROWS_PER_PART = 500_000
REPEATS_PER_PROJECT = 10
# These are not repeated: they are large, and reports only look single modules up in them.
LOOKED_UP = {"spirv_users", "spirv_instructions", "spirv_types", "tbaa_fields", "cycle_steps"}
ROLL_UP = """
import os, sys
os.environ["POLARS_OOC_MEMORY_BUDGET_MB"] = "900"  # As the command line does.
from bcsurvey.reports.rollups import rollups
from bcsurvey.store import layout
from bcsurvey.store.run import open_run
for name, rows in rollups(open_run(sys.argv[1])).items():
    part = layout.part_path(layout.rollup_table(name), layout.WHOLE)
    rows.sink_parquet(os.path.join(sys.argv[1], part), mkdir=True)
"""


def grow(run: Run, modules: int, output: Path) -> Run:
    repeats = -(-modules // run.manifest.modules)
    names = [name for name, table in TABLES.items() if not table.is_graph]
    for name in names:
        rows = run.table(name).collect()
        count = 1 if name in LOOKED_UP or "module_id" not in rows.columns else repeats
        step = max(ROWS_PER_PART // (rows.height or 1), 1)
        for first in range(0, count, step):
            part = output / layout.part_path(name, layout.batch_name("00000000", first))
            repeated(rows, range(first, min(first + step, count))).write_parquet(part, mkdir=True)
    manifest = msgspec.structs.replace(
        run.manifest,
        tables=names,
        omitted_tables=[name for name in TABLES if name not in names],
        modules=run.manifest.modules * repeats,
        bitcode_bytes=run.manifest.bitcode_bytes * repeats,
    )
    write_manifest(storage_at(output), manifest)
    measure("(the scan's roll-ups)", "-c", ROLL_UP, str(output))
    stored = [layout.rollup_table(name) for name in os.listdir(output / layout.ROLLUPS)]
    write_manifest(storage_at(output), msgspec.structs.replace(manifest, tables=names + stored))
    return open_run(output)


def repeated(rows: pl.DataFrame, numbers: range) -> pl.DataFrame:
    number = pl.col("number")
    project = (number // REPEATS_PER_PROJECT).cast(pl.String)
    changes = {
        "module_id": pl.col("module_id") ^ number,
        "source": pl.format("project{}/{}{}", project, number, "source"),
        "content_hash": pl.format("{}{}", "content_hash", number),
        "name": pl.col("name") + project,
        "subject": pl.col("subject") + project,
    }
    changed = {name: value for name, value in changes.items() if name in rows.columns}
    crossed = pl.DataFrame({"number": numbers}).join(rows, how="cross", maintain_order="left_right")
    return crossed.with_columns(**changed).drop("number")


def measure(label: str, *arguments: str) -> None:
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise SystemExit(f"{label}: exit status {child.returncode}")
    cpu, wall = usage.ru_utime + usage.ru_stime, time.perf_counter() - start
    print(f"{label[:40]:40} {wall:7.2f} {cpu:7.2f} {usage.ru_maxrss / 1000:8.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("run")
    parser.add_argument("--grow", type=int, metavar="MODULES")
    parser.add_argument("-o", "--output", type=Path, default=Path("grown-run"))
    options = parser.parse_args()
    print(f"{'':40} {'wall s':>7} {'CPU s':>7} {'peak MB':>8}")
    run = open_run(options.run)
    if options.grow:
        run = grow(run, options.grow, options.output)
    module = run.table("modules").select("source").head(1).collect().item()
    commands = [
        *(("report", section) for section in SECTIONS),
        ("report", "--format", "html"),
        ("report", "findings", "--format", "json"),
        ("report", "recursion", "--by", "language,folder"),
        ("report", "--where", "language!=rust"),
        ("explain", module),
        *(
            ("explain", name)
            for name in run.table("recursive_types")
            .select("name")
            .drop_nulls()
            .head(1)
            .collect()["name"]
        ),
    ]
    for verb, *rest in commands:
        measure(" ".join([verb, *rest]), "-m", "bcsurvey", verb, run.path, *rest)


if __name__ == "__main__":
    main()

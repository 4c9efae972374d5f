"""Times every command that reads a run, each in a fresh process. Then it opens the page.

It needs GNU time and Chromium.

    python benchmarks/reports.py RUN
    python benchmarks/reports.py RUN --grow 1000000 -o DIR

`--grow` first repeats the run's rows until it has that many modules. Each copy has paths of its
own, and every ten copies are a project with its own names for types and subjects. In the baseline,
one copy in a hundred is missing, one is extra, and one has other content and findings.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec
import polars as pl

from bcsurvey.analyses.registry import TABLES
from bcsurvey.reports.sections import SECTIONS
from bcsurvey.store import layout
from bcsurvey.store.manifest import write_manifest
from bcsurvey.store.run import open_run
from bcsurvey.store.storage import storage_at

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.browser import browser

CONFIG = Path(__file__).parents[1] / "configs/ci.toml"
ROWS_PER_PART = 500_000
COPIES_PER_PROJECT = 10
REPORTED = [name for name, table in TABLES.items() if not table.is_graph]
MODULE_IDS = ("module_id", "other_module_id", "needed_by", "duplicate_of")
# These are not repeated: they are large, and reports only look single modules up in them.
LOOKED_UP = {"spirv_users", "spirv_instructions", "spirv_types", "tbaa_fields", "cycle_steps"}
VIEWS = ("modules", "findings", "search&id=parse", "code&id=mlir-wrong-values", "name&id=main")
VISIT = """new Promise(done => {
  const start = performance.now();
  const look = () => document.body.ariaBusy ? setTimeout(look, 5) : done(performance.now() - start);
  addEventListener("hashchange", () => setTimeout(look), {once: true});
  location.hash = "view=%s";
})"""
END_OF_SCAN = """
import os, sys
os.environ["POLARS_OOC_MEMORY_BUDGET_MB"] = "900"  # As the command line does.
from bcsurvey.analyses.summaries import HEADLINES, headline_rows, rollups
from bcsurvey.queries.view import View
from bcsurvey.store import layout
from bcsurvey.store.run import open_run
run = open_run(sys.argv[1])
view = View(run.table, run.config, run.analyses)
for name, rows in (rollups(view) | {HEADLINES: headline_rows(view)}).items():
    part = layout.part_path(layout.rollup_table(name), layout.WHOLE)
    rows.sink_parquet(os.path.join(run.path, part), mkdir=True)
"""


def copies_of(rows, copies, is_baseline):
    copy = pl.col("copy")
    project = pl.format("{}", copy // COPIES_PER_PROJECT)
    mark = pl.when((copy % 100 == 1) & is_baseline).then(pl.lit("old")).otherwise(pl.lit(""))
    changes = {
        **{name: pl.col(name) ^ copy for name in MODULE_IDS},
        **{name: pl.format("project{}/{}/{}", project, copy, name) for name in ("source", "key")},
        "content_hash": pl.format("{}{}{}", "content_hash", copy, mark),
        **{name: pl.col(name) + project for name in ("name", "program")},
        "subject": pl.col("subject") + project + mark,
    }
    crossed = pl.DataFrame({"copy": copies}).join(rows, how="cross", maintain_order="left_right")
    return crossed.with_columns(**{n: changes[n] for n in changes if n in rows}).drop("copy")


def grow(run, copies, folder, *, is_baseline):
    tables = [table for table in REPORTED if run.has(table)]
    for table in tables:
        rows = run.table(table).collect()
        step = max(ROWS_PER_PART // (rows.height or 1), 1)
        own = copies[:1] if table in LOOKED_UP else copies
        for first in range(0, len(own), step):
            part = folder / layout.part_path(table, layout.batch_name("0" * 8, first))
            copies_of(rows, own[first : first + step], is_baseline).write_parquet(part, mkdir=True)
    counted = ("modules", "copies", "failures", "bitcode_bytes")
    manifest = msgspec.structs.replace(
        run.manifest,
        tables=tables,
        table_bytes={},
        table_checksums={},
        analysis_versions={
            n: v for n, v in run.manifest.analysis_versions.items() if n != "graphs"
        },
        omitted_tables=[name for name in TABLES if name not in tables],
        **{name: getattr(run.manifest, name) * len(copies) for name in counted},
    )
    write_manifest(storage_at(folder), manifest)
    if not is_baseline:
        measure("(a scan's roll-ups)", "-c", END_OF_SCAN, folder)
        stored = [layout.rollup_table(name) for name in os.listdir(folder / layout.ROLLUPS)]
        manifest = msgspec.structs.replace(manifest, tables=tables + stored)
        write_manifest(storage_at(folder), manifest)


def measure(label, *arguments):
    """GNU time gives the command's own peak, where a child of ours would inherit this one's."""
    with tempfile.NamedTemporaryFile("r") as figures:
        command = ["time", "-q", "-f%e %U %S %M", "-o", figures.name, sys.executable, *arguments]
        status = subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode
        wall, user, system, kilobytes = map(float, figures.read().split())
    if status > ("check" in arguments):  # It gives 1 for what it finds.
        sys.exit(f"{label}: exit status {status}")
    print(f"{label[:44]:44} {wall:7.2f} {user + system:7.2f} {kilobytes / 1000:8.0f}", flush=True)


def measure_page(file):
    """By the page's own clock: from the request for the file, or for a view, until it is shown."""
    print(f"\nThe page has {file.stat().st_size / 1e6:.1f} MB. Seconds until it shows:")
    with browser(file.with_name("profile")) as page:
        page.open(file)
        painted = "performance.getEntriesByName('first-contentful-paint')[0].startTime"
        loaded = "performance.getEntriesByType('navigation')[0].loadEventEnd"
        waits = {"the first answer": page.evaluate(painted), "its links": page.evaluate(loaded)}
        for view in VIEWS:
            reply = page.call("Runtime.evaluate", expression=VISIT % view, awaitPromise=True)
            waits[view] = reply["result"]["value"]
    for label, milliseconds in waits.items():
        print(f"{label:44} {milliseconds / 1000:7.2f}")


def commands(run):
    """Each command's arguments, with RUN and OLD for the two runs and PAGE for the page."""
    module = run.table("modules").select("source").head(1).collect()
    name = run.table("corpus/recursive_types").select(pl.col("name").drop_nulls().head(1)).collect()
    return [
        *(["report", "RUN", section] for section in SECTIONS),
        ["report", "RUN", "-o", "PAGE"],
        ["report", "RUN", "findings", "--format", "json"],
        ["report", "RUN", "recursion", "--by", "language,folder"],
        ["report", "RUN", "--where", "language!=rust"],
        *(["explain", "RUN", s] for s in ("mlir-wrong-values", *module["source"], *name["name"])),
        ["diff", "OLD", "RUN"],
        ["check", "RUN", "--baseline", "OLD", "--config", str(CONFIG)],
        ["trend", "OLD", "RUN"],
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("run")
    parser.add_argument("--grow", type=int, metavar="MODULES")
    parser.add_argument("-o", "--output", type=Path, default=Path("grown"), help="kept, and reused")
    options = parser.parse_args()
    print(f"{'':44} {'wall s':>7} {'CPU s':>7} {'peak MB':>8}")
    paths = {"RUN": options.run, "OLD": options.run}
    if options.grow:
        paths = {name: options.output / name for name in paths}
        if not options.output.exists():
            run = open_run(options.run)
            copies = range(-(-options.grow // run.manifest.modules))
            grow(run, list(copies), paths["RUN"], is_baseline=False)
            others = [copy + len(copies) if copy % 100 == 2 else copy for copy in copies]
            grow(run, others, paths["OLD"], is_baseline=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        paths["PAGE"] = Path(folder, "page.html")
        for command in commands(open_run(paths["RUN"])):
            words = (paths.get(word, word) for word in command)
            measure(" ".join(command), "-m", "bcsurvey", *words)
        measure_page(paths["PAGE"])


if __name__ == "__main__":
    main()

"""Times `diff`, `check` and `trend` on two large runs, which it makes by copying a small one.

    python benchmarks/large_runs.py RUN MODULES DIR

In the second, one copy in a hundred is gone, one is new, and one has other findings and content.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import polars as pl

from bcsurvey.store.layout import batch_name, part_path
from bcsurvey.store.run import open_run

COMPARED = ("modules", "failures", "findings", "costs", "recursion", "tbaa", "mlir")
MODULES_PER_PART = 20_000
CONFIG = Path(__file__).parents[1] / "configs/ci.toml"


def copies_of(rows, copies, is_changed):
    copy = pl.col("copy")
    changes = {
        "module_id": pl.struct("module_id", "copy", is_changed).hash().reinterpret(signed=True),
        **{name: pl.format("{}/{}", copy, name) for name in ("source", "key")},
        **{
            name: pl.when(is_changed & (copy % 100 == 1)).then(pl.col(name) + "2").otherwise(name)
            for name in ("subject", "content_hash")
        },
    }
    crossed = pl.DataFrame({"copy": copies}).join(rows, how="cross")
    return crossed.with_columns(**{n: changes[n] for n in changes if n in rows}).drop("copy")


def enlarge(run, copies, folder, is_changed):
    step = max(1, MODULES_PER_PART // run.manifest.modules)
    for table in COMPARED:
        (folder / table).mkdir(parents=True)
        rows = run.table(table).collect()
        for start in range(0, len(copies), step):
            part = copies_of(rows, copies[start : start + step], pl.lit(is_changed))
            part.write_parquet(folder / part_path(table, batch_name("0" * 8, start)))
    manifest = json.loads(Path(run.path, "run.json").read_text())
    counts = {name: manifest[name] * len(copies) for name in ("modules", "failures")}
    (folder / "run.json").write_text(json.dumps(manifest | counts | {"tables": COMPARED}))


def measure(*arguments):
    """GNU time reports the tool's own peak, where a child of ours would inherit this process's."""
    command = [sys.executable, "-m", "bcsurvey", *arguments, "-o", os.devnull]
    subprocess.run(["time", "-q", f"-f{arguments[0]}: %U + %S s, %M kB", *command], check=False)


def main(run, modules, folder):
    count = modules // run.manifest.modules
    old, new = folder / "old", folder / "new"
    if not folder.exists():
        enlarge(run, list(range(count)), old, is_changed=False)
        enlarge(run, [n if n % 100 else count + n for n in range(count)], new, is_changed=True)
    rows = {name: open_run(old).table(name).select(pl.len()).collect().item() for name in COMPARED}
    print(rows, flush=True)
    measure("diff", old, new)
    measure("check", new, "--baseline", old)
    measure("check", new, "--baseline", old, "--config", CONFIG)
    measure("trend", old, new)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(open_run(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]))

"""The time and memory of inferring and checking the links of 100,000 modules.

    python benchmarks/linking_scale.py [MODULES]

The stored tables are made up directly, since only the corpus-wide steps are measured.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import polars as pl

from bcsurvey.analyses.linking import corpus as linking
from bcsurvey.analyses.programs import corpus as programs
from bcsurvey.analyses.registry import TABLES
from bcsurvey.config import Config
from bcsurvey.store.parquet import stored_schema

SYMBOLS = 100  # That each module defines.
M, K = pl.col("module_id"), pl.col("k")


def listing(modules, count, name, linkage="external", defined=True, variant=0):
    rows = modules.join(pl.LazyFrame({"k": range(count)}), how="cross")
    return rows.select(
        M,
        name=name,
        linkage=pl.lit(linkage),
        defined=defined,
        variant=pl.lit(0, pl.Int64) + variant,
    )


def data_set(modules):
    """Loose modules that all define the same symbols, with ten types for each."""
    yield listing(modules.filter(M % 2 == 0), 1, pl.lit("main"))
    yield listing(modules, SYMBOLS, pl.format("f{}", K), variant=M % 10)


def rivals(modules):
    """Half are programs, which all need what the other half all define."""
    mains = modules.filter(M % 2 == 0)
    yield listing(mains, 1, pl.lit("main"))
    yield listing(mains, SYMBOLS, pl.format("f{}", K), defined=False, variant=M // 2 % 10)
    yield listing(modules.filter(M % 2 == 1), SYMBOLS, pl.format("f{}", K), variant=M // 2 % 10)


def shared_library(modules):
    """500 programs share 2,000 modules, and split the rest. All have the same inline functions.

    They also have the same classes, one of which a third of them define otherwise.
    """
    yield listing(modules, SYMBOLS, pl.format("_Z1f{}", K), "linkonce_odr")
    yield listing(modules, 10, pl.format("own{}_{}", M, K))
    yield listing(modules.filter(M.is_between(2000, 2499)), 1, pl.lit("main"))
    following = pl.when(M < 2000).then(M + 1).otherwise(M + 500)
    yield listing(modules.filter(M != 1999), 5, pl.format("own{}_{}", following, K), defined=False)
    wrong = ((M % 1000 == 0) & (K == 0)).cast(pl.Int64)
    yield listing(
        modules.filter(M >= 2000), 5, pl.format("own0_{}", K), defined=False, variant=wrong
    )


def plug_ins(modules):
    """All the rest refer to a library of 2,000 modules, and none has `main`."""
    yield listing(modules, 10, pl.format("own{}_{}", M, K))
    following = pl.when(M < 1999).then(M + 1).otherwise(0)
    yield listing(modules, 5, pl.format("own{}_{}", following, K), defined=False)


def write(folder, table, rows):
    schema = pl.Schema(stored_schema(TABLES[table].schema))
    known = rows.collect_schema()
    columns = [
        (pl.col(n) if n in known else pl.lit(None).alias(n)).cast(t) for n, t in schema.items()
    ]
    rows.select(columns).sink_parquet(folder / table)


def make(shape, count, folder):
    modules = pl.LazyFrame({"module_id": range(count)})
    path = pl.format("d{}/m{}.o", M // 2 if shape is rivals else M // 100, M)
    write(folder, "modules", modules.with_columns(source=path, key=path))
    symbols = pl.concat(shape(modules)).with_columns(
        name_hash=pl.when(name="main")
        .then(programs.name_hash("main"))
        .otherwise(pl.col("name").hash().reinterpret(signed=True))
    )
    write(folder, "symbols", symbols)
    signatures = symbols.with_columns(
        role=pl.when("defined").then(pl.lit("defined")).otherwise(pl.lit("declared")),
        signature=pl.format("i{} (ptr)", pl.col("variant") + 8),
        signature_hash="variant",
        has_subprogram=False,
        lacks_location=False,
    )
    write(folder, "link_signatures", signatures)
    inline = symbols.filter(linkage="linkonce_odr")
    bodies = {"place_hash": "name_hash", "outline_hash": M % 7, "constants_hash": M % 7}
    write(
        folder,
        "link_inline_functions",
        inline.with_columns(**bodies, optnone=False, has_branches=True),
    )
    is_odd = ((pl.col("name") == "_Z1f0") & (M % 3 == 0)).cast(pl.Int64)
    layouts = inline.with_columns(
        evidence=pl.lit("debug info"),
        layout=pl.format("{} bytes", is_odd),
        layout_hash=is_odd,
        name=pl.col("name").str.slice(3),
    )
    write(folder, "link_layouts", layouts)
    for table in ("link_settings", "tbaa_conflicts"):
        write(folder, table, modules.clear())


def measure(folder):
    start, counts = time.process_time(), {}
    for step in (programs, linking):
        frames = step.conclude(lambda name: pl.scan_parquet(folder / name), Config())
        for piece, (table, rows) in enumerate(frames):
            rows = rows.cast({pl.Categorical: pl.String})
            rows.sink_parquet(folder / table / f"{piece}.parquet", mkdir=True)
            counts[table] = pl.scan_parquet(folder / table).select(pl.len()).collect().item()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    return f"{time.process_time() - start:.1f} s of CPU, {peak:,.0f} MB; rows: {counts}"


def apart(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


if __name__ == "__main__":
    for shape in (data_set, rivals, shared_library, plug_ins):
        with tempfile.TemporaryDirectory() as folder:
            apart(make, shape, int(sys.argv[1]) if sys.argv[1:] else 100_000, Path(folder))
            print(f"{shape.__name__}: {apart(measure, Path(folder))}")

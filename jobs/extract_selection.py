"""Select modules of a stored run, and write them as ComPile shards on a Dask cluster.

    python jobs/extract_selection.py tcp://scheduler:8786 /shared/run -o /shared/small-rust \\
        --where "language = 'rust' AND size_bytes < 50000"

The client selects, dropping copies, and each task writes one shard. Workers must see the run, its
inputs and the output folder. The exit status is 1 if an input has changed since the scan.
"""

import argparse
import os
import sys

import polars as pl
from distributed import Client

import bcsurvey

parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
parser.add_argument("scheduler", help="its address")
parser.add_argument("run")
parser.add_argument("-o", "--output", required=True, type=os.path.abspath, help="a new folder")
parser.add_argument("--where", help="an SQL condition")
parser.add_argument("--shard-bytes", type=int, default=500_000_000)
options = parser.parse_args()

try:
    run = bcsurvey.open_run(options.run)
    # The rows are in the order of `source`, so few shards read the same input.
    chosen = bcsurvey.select(run, options.where, unique=True)
    before = pl.col("size_bytes").cum_sum() - pl.col("size_bytes")
    shards = chosen.with_columns(shard=before // options.shard_bytes).partition_by("shard")
    paths = [f"{options.output}/train-{number}.parquet" for number in range(len(shards))]
    with Client(options.scheduler) as client:
        tasks = client.map(
            bcsurvey.extract, [run.location] * len(shards), paths, shards, pure=False
        )
        done = client.gather(tasks)
except bcsurvey.SurveyError as error:
    print(error, file=sys.stderr)
    sys.exit(2)

missing = [module for shard in done for module in shard.missing]
for source, message in missing:
    print(f"{source!r}: {message}", file=sys.stderr)
print(f"{sum(shard.modules for shard in done)} modules in {len(done)} shards")
sys.exit(1 if missing else 0)

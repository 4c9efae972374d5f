"""Scan a copy of the ComPile data set, and count its modules by language.

    python jobs/compile_dataset.py /data/ComPile -o /data/run --language c --language rust

The copy is a folder or URL that holds `data/LANGUAGE/train-N.parquet`, or that `data` itself. The
scan uses every core of this machine, or the cluster of `--scheduler`. Run it again if it is
stopped: the scan resumes.
"""

import argparse
import logging
import sys
from pathlib import Path

import polars as pl

import bcsurvey

parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
parser.add_argument("dataset", help="the folder or URL")
parser.add_argument("-o", "--output", required=True)
parser.add_argument("--language", action="append", help="only this folder; may be repeated")
parser.add_argument("--scheduler", help="the address of a Dask scheduler")
parser.add_argument("--config", default=Path(__file__).parent / "../configs/compile.toml")
parser.add_argument("--graphs", action="store_true", help="store every node and edge too")
options = parser.parse_args()
logging.basicConfig(format="%(message)s")
logging.getLogger("bcsurvey").setLevel(logging.INFO)

root = options.dataset.rstrip("/")
try:
    run = bcsurvey.scan(
        [f"{root}/**/{language}/*.parquet" for language in options.language or ["*"]],
        options.output,
        options.scheduler,
        config=options.config,
        label="ComPile",
        graphs=options.graphs,
    )
except bcsurvey.SurveyError as error:
    print(error, file=sys.stderr)
    sys.exit(2)
print(run)
print(
    run.table("modules")
    .group_by("language")
    .agg(modules=pl.len(), packages=pl.col("package").n_unique(), bytes=pl.sum("size_bytes"))
    .sort("language")
    .collect()
)

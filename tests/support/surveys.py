"""Short ways from bitcode to a batch, to tables, or through the command line."""

import subprocess
import sys

import polars as pl

from bcsurvey.analyses.registry import ANALYSES
from bcsurvey.analyses.survey import Surveyor, chunks
from bcsurvey.bitcode.reader import Reader
from bcsurvey.config import Config
from bcsurvey.sources.items import ModuleBytes


def survey(items, config, **options):
    return map(Surveyor(config, **options), chunks(items))


def batch_of(*modules):
    reader = Reader()
    for data in modules:
        reader.add(data)
    return reader.batch


def tables_of(*modules, only=None, config=None):
    """The tables of one batch as polars frames: from every analysis, or those named in `only`."""
    items = [ModuleBytes(f"{n}.bc", f"{n}.bc", data) for n, data in enumerate(modules)]
    analyses = [analysis for analysis in ANALYSES if only is None or analysis.name in only]
    (chunk,) = survey(items, config or Config(), analyses=analyses)
    frames = {name: pl.from_arrow(table) for name, table in chunk.tables.items()}
    return {name: frame.cast({pl.Categorical: pl.String}) for name, frame in frames.items()}


def bcsurvey(*arguments, status=0, **options):
    """Runs the command line, checks its exit status, and returns the finished process."""
    command = [sys.executable, "-m", "bcsurvey", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done

"""Measures what the SPIR-V analysis adds to a scan, the encoding of its tables included.

usage: python benchmarks/spirv_overhead.py FOLDER...
"""

import io
import sys
import time

from bcsurvey.analyses.registry import ANALYSES
from bcsurvey.config import Config
from bcsurvey.schema import Analysis
from bcsurvey.sources.corpus import read_inputs
from bcsurvey.store.parquet import PartWriter
from bcsurvey.survey import survey

ROUNDS = 9
OTHERS = [analysis for analysis in ANALYSES if analysis.name != "spirv"]


def cpu_seconds(folder: str, analyses: list[Analysis]) -> float:
    config, writers, start = Config(), {}, time.process_time()
    for chunk in survey(read_inputs([folder], config.limits), config, analyses=analyses):
        for name, table in chunk.tables.items():
            if name not in writers:
                writers[name] = PartWriter(io.BytesIO(), table.schema)
            writers[name].write(table)
    for writer in writers.values():
        writer.close()
    return time.process_time() - start


def main(folders: list[str]) -> None:
    times = {}
    for folder in folders:
        rounds = [
            (cpu_seconds(folder, OTHERS), cpu_seconds(folder, list(ANALYSES)))
            for _ in range(ROUNDS)
        ]
        times[folder] = tuple(map(min, zip(*rounds, strict=True)))
    times["all"] = tuple(map(sum, zip(*times.values(), strict=True)))
    for name, (without, with_spirv) in times.items():
        added = with_spirv / without - 1
        print(f"{name}: {without:.3f} s without, {with_spirv:.3f} s with: {added:+.1%}")


if __name__ == "__main__":
    main(sys.argv[1:])

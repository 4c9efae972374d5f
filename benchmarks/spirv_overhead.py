"""Measures what the SPIR-V analysis adds to a scan, the encoding of its tables included.

usage: python benchmarks/spirv_overhead.py FOLDER...

It is timed inside the scan, since the difference of two scans is mostly noise. Start-up is left
out, and tables are written to memory.
"""

import io
import sys
import time
from unittest import mock

from bcsurvey.analyses.spirv import scan
from bcsurvey.analyses.survey import Surveyor, chunks
from bcsurvey.config import Config
from bcsurvey.sources.corpus import read_inputs
from bcsurvey.store.parquet import PartWriter

ROUNDS = 5


class Parts:
    def __init__(self):
        self._writers = {}

    def write(self, tables):
        for name, table in tables:
            if name not in self._writers:
                self._writers[name] = PartWriter(io.BytesIO(), table.schema)
            self._writers[name].write(table)

    def close(self):
        for writer in self._writers.values():
            writer.close()


def cpu_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def measure(folder):
    """The seconds of the rest of a scan, and those of the analysis."""
    config, analyse, ours, others, spans = Config(), scan.analyse, Parts(), Parts(), []

    def timed_analyse(context):
        spans.append(cpu_seconds(lambda: ours.write(analyse(context))))
        return []

    def scan_folder():
        for chunk in map(Surveyor(config), chunks(read_inputs([folder], config.limits))):
            others.write(chunk.tables.items())
        others.close()

    with mock.patch.object(scan, "analyse", timed_analyse):
        whole = cpu_seconds(scan_folder)
    return whole - sum(spans), sum(spans) + cpu_seconds(ours.close)


def main(folders):
    times = {folder: min((measure(folder) for _ in range(ROUNDS)), key=sum) for folder in folders}
    times["all"] = tuple(map(sum, zip(*times.values(), strict=True)))
    for name, (rest, own) in times.items():
        print(f"{name}: {own * 1000:.1f} ms on top of {rest * 1000:.0f} ms: {own / rest:+.1%}")


if __name__ == "__main__":
    main(sys.argv[1:])

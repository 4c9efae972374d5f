"""Prints what converting one module's TBAA costs, for `measure_costs.py`. It needs Linux.

    python benchmarks/measure_conversion.py MODULE SCRATCH

One command converts a whole corpus, so the seconds are those that one more module adds. The
memory is that of this process and its LLVM child together.
"""

import gc
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

import psutil
from bcsurvey.conversion.convert import convert_tbaa

TIMED_BYTES = 400_000  # A small module is copied up to this, so that its time stands out of noise.
MOST_COPIES = 30


def cpu_seconds():
    children = psutil.Process().children()
    nanoseconds = (
        Path(f"/proc/{child.pid}/schedstat").read_text().split()[0] for child in children
    )
    return time.process_time() + sum(map(int, nanoseconds)) / 1e9


def peak_bytes():
    processes = [psutil.Process(), *psutil.Process().children()]
    statuses = (Path(f"/proc/{process.pid}/status").read_text() for process in processes)
    return sum(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 for status in statuses)


def seconds_for(module, copies, to, scratch):
    inputs = [shutil.copy(module, scratch / f"{number}.bc") for number in range(copies)]
    start = cpu_seconds()
    convert_tbaa(inputs, scratch / f"{copies} copies", to=to, workers=1)
    return cpu_seconds() - start


def main(module, scratch):
    for to in ("size-aware", "struct-path"):
        (warm_up,) = convert_tbaa(module, scratch / to, to=to, workers=1)
        if warm_up.status == "converted":
            peak = peak_bytes()
            gc.freeze()  # One collection of all that was imported takes longer than most modules.
            more = min(TIMED_BYTES // Path(module).stat().st_size + 1, MOST_COPIES)
            one, many = (seconds_for(module, copies, to, scratch) for copies in (1, 1 + more))
            return f"{(many - one) / more:.4f},{peak},{warm_up.output.stat().st_size}"
    return ",,"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=sys.argv[2]) as folder:
        print(main(sys.argv[1], Path(folder)), end="")

"""Prints what converting one module's TBAA costs, for `measure_costs.py`. It needs Linux.

    python benchmarks/measure_conversion.py MODULE SCRATCH

One command converts a whole corpus, so the seconds are those that one more module adds.
"""

import gc
import re
import sys
import tempfile
from pathlib import Path

from bcsurvey import convert_tbaa

TIMED_BYTES = 3_000_000  # A module is copied up to this, so that its time stands out of noise.
MOST_COPIES = 100
ROUNDS = 2


def peak_bytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def seconds_for(module, copies, to, scratch):
    from speed import marked, timed  # Not before the peak is read: it loads all of LLVM.

    (inputs := scratch / f"{copies} copies").mkdir()
    for number in range(copies):
        (inputs / f"{number}.bc").write_bytes(marked(module.read_bytes(), number))
    outputs = (f"{inputs}, {each}" for each in range(ROUNDS))
    gc.freeze()  # One collection of all that was imported takes longer than most modules.
    return min(timed(convert_tbaa, inputs, output, to=to, workers=1) for output in outputs)


def main(module, scratch):
    for to in ("size-aware", "struct-path"):
        (warm_up,) = convert_tbaa(module, scratch / to, to=to, workers=1)
        if warm_up.status == "converted":
            peak = peak_bytes()
            more = min(TIMED_BYTES // module.stat().st_size + 1, MOST_COPIES)
            one, many = (seconds_for(module, copies, to, scratch) for copies in (1, 1 + more))
            return f"{(many - one) / more:.6f},{peak},{warm_up.output.stat().st_size}"
    return ",,"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=sys.argv[2]) as folder:
        print(main(Path(sys.argv[1]), Path(folder)), end="")

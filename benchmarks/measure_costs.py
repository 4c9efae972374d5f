"""Measures the real migration tools on a sample of modules, for `fit_costs.py`.

    python benchmarks/measure_costs.py MEASUREMENTS.csv CORPUS...

Each folder directly in a corpus is sampled. Rows are appended, and those already there are kept.
A module that a tool refuses gets a row without figures. It needs GNU time.
"""

import argparse
import csv
import heapq
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

DRAWN_PER_FOLDER = 24
LARGEST_PER_FOLDER = 6
CPU_LIMIT_SECONDS = 20
MEMORY_LIMIT_BYTES = 2 << 30
REPEAT_BELOW_SECONDS = 0.2  # Short runs are noisy, so the better of two is kept.
COLUMNS = ("tool", "key", "seconds", "peak_bytes", "output_bytes")

COMMANDS = {
    "mlir-22": "mlir-translate-22 --import-llvm --mlir-print-debuginfo",
    "spirv": "llc-22 -O0 -mtriple=spirv64-unknown-unknown -filetype=obj",
}
TOOLS = (*COMMANDS, "tbaa")


def run_once(command, scratch):
    """CPU seconds and peak resident bytes of a command, or None if it fails."""
    # A child inherits its parent's peak, so the small `time` stands between Python and the tool.
    wrappers = ["time", "-f%M", "-o", scratch / "peak"]
    wrappers += ["prlimit", "--core=0", f"--cpu={CPU_LIMIT_SECONDS}", f"--as={MEMORY_LIMIT_BYTES}"]
    with subprocess.Popen(
        [*wrappers, *command],
        stderr=subprocess.DEVNULL,
        env=os.environ | {"LLVM_DISABLE_SYMBOLIZATION": "1"},
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        return None
    return round(usage.ru_utime + usage.ru_stime, 4), int((scratch / "peak").read_text()) * 1024


def measure(tool, module, scratch):
    if tool == "tbaa":
        return measure_conversion(module, scratch)
    command = [*COMMANDS[tool].split(), module, "-o", scratch / "output"]
    figures = run_once(command, scratch)
    if figures is None:
        return None, None, None
    if figures[0] < REPEAT_BELOW_SECONDS:
        figures = min(figures, run_once(command, scratch))
    return *figures, (scratch / "output").stat().st_size


def measure_conversion(module, scratch):
    if b"omnipotent char" not in module.read_bytes():
        return None, None, None
    command = [sys.executable, Path(__file__).with_name("measure_conversion.py"), module, scratch]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split(",")


def sample(corpus):
    """Some modules of each folder at random, and its largest, since start-up dominates the rest."""
    folders = [sorted(path.rglob("*.bc")) for path in sorted(corpus.iterdir())]
    for modules in [sorted(corpus.glob("*.bc")), *folders]:
        drawn = random.Random(0).sample(modules, min(len(modules), DRAWN_PER_FOLDER))
        largest = heapq.nlargest(LARGEST_PER_FOLDER, modules, key=os.path.getsize)
        yield from dict.fromkeys(drawn + largest)


def main(output, corpora, tools):
    if not output.exists():
        output.write_text(",".join(COLUMNS) + "\n")
    done = {(row["tool"], row["key"]) for row in csv.DictReader(output.read_text().splitlines())}
    with output.open("a", buffering=1) as file, tempfile.TemporaryDirectory() as scratch:
        rows = csv.writer(file, lineterminator="\n")
        for corpus in corpora:
            for module in sample(corpus):
                key = module.relative_to(corpus).as_posix()
                for tool in tools:
                    if (tool, key) not in done:
                        rows.writerow([tool, key, *measure(tool, module, Path(scratch))])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measurements", type=Path)
    parser.add_argument("corpus", type=Path, nargs="+")
    parser.add_argument("--tool", action="append", choices=TOOLS, help="by default, all")
    options = parser.parse_args()
    main(options.measurements, options.corpus, options.tool or TOOLS)

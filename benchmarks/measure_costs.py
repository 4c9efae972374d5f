"""Measures the real migration tools on a sample of modules, for `fit_costs.py`.

    python benchmarks/measure_costs.py MEASUREMENTS.csv CORPUS...

Each folder directly in a corpus is sampled. Rows are appended, and those already there are kept.
A module that a tool refuses gets a row without figures. It needs GNU time.
"""

import csv
import os
import random
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

MODULES_PER_FOLDER = 24
CPU_LIMIT_SECONDS = 20
REPEAT_BELOW_SECONDS = 0.2  # Short runs are noisy, so the better of two is kept.
COLUMNS = ("tool", "key", "seconds", "peak_bytes", "output_bytes")

COMMANDS = {
    "mlir-22": "mlir-translate-22 --import-llvm --mlir-print-debuginfo",
    "spirv": "llc-22 -O0 -mtriple=spirv64-unknown-unknown -filetype=obj",
}


def run_once(command, scratch):
    """CPU seconds and peak resident bytes of a command, or None if it fails."""
    # A child inherits its parent's peak, so the small `time` stands between Python and the tool.
    wrappers = ["time", "-f%M", "-o", scratch / "peak"]
    wrappers += ["prlimit", "--core=0", f"--cpu={CPU_LIMIT_SECONDS}"]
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
    """Only a share of the modules with TBAA, since each needs a process that takes seconds."""
    data = module.read_bytes()
    if b"omnipotent char" not in data or zlib.crc32(module.name.encode()) % 2:
        return None, None, None
    command = [sys.executable, Path(__file__).with_name("measure_conversion.py"), module, scratch]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split(",")


def sample(corpus):
    for folder in sorted(corpus.iterdir()):
        modules = sorted(folder.rglob("*.bc"))
        yield from random.Random(0).sample(modules, min(len(modules), MODULES_PER_FOLDER))


def main(output, corpora):
    if not output.exists():
        output.write_text(",".join(COLUMNS) + "\n")
    done = {(row["tool"], row["key"]) for row in csv.DictReader(output.read_text().splitlines())}
    with output.open("a", buffering=1) as file, tempfile.TemporaryDirectory() as scratch:
        rows = csv.writer(file, lineterminator="\n")
        for corpus in corpora:
            for module in sample(corpus):
                key = module.relative_to(corpus).as_posix()
                for tool in (*COMMANDS, "tbaa"):
                    if (tool, key) not in done:
                        rows.writerow([tool, key, *measure(tool, module, Path(scratch))])


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), [Path(corpus) for corpus in sys.argv[2:]])

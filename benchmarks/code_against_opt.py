"""Times `scan --only code` against one `opt -passes='print<func-properties>'` for each module.

    python benchmarks/code_against_opt.py CORPUS

Both are CPU times on one core. `opt` runs on a seeded sample of each part, which is scaled up.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import bcsurvey

SAMPLE = 60
OPT = ("opt-22", "-disable-output", "-passes=print<func-properties>")


def scan_seconds(folders):
    with tempfile.TemporaryDirectory() as scratch:
        start = time.process_time()
        bcsurvey.scan(folders, Path(scratch, "run"), only="code", workers=1)
        return time.process_time() - start


def opt_seconds(files):
    start = os.times()
    for path in files:
        subprocess.run([*OPT, path], stderr=subprocess.DEVNULL, check=True)
    end = os.times()
    return end.children_user + end.children_system - start.children_user - start.children_system


def estimated_opt_seconds(files):
    """Part of its time goes by files and part by bytes, so the lower scale is taken."""
    sample = random.Random(0).sample(files, min(SAMPLE, len(files)))
    whole, part = (sum(path.stat().st_size for path in paths) for paths in (files, sample))
    return opt_seconds(sample) * min(whole / part, len(files) / len(sample))


def compare(name, folders, theirs):
    ours = min(scan_seconds(folders) for _ in range(3))
    print(f"{name}: {ours:.3f} s against {theirs:.1f} s, {theirs / ours:.0f}x")


def main(corpus):
    parts = {part: sorted(part.rglob("*.bc")) for part in sorted(corpus.iterdir())}
    theirs = {part: estimated_opt_seconds(files) for part, files in parts.items() if files}
    for part, seconds in theirs.items():
        compare(part.name, [part], seconds)
    compare("all", list(theirs), sum(theirs.values()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

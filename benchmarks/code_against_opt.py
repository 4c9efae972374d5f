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


def scan_seconds(files):
    with tempfile.TemporaryDirectory() as scratch:
        start = time.process_time()
        bcsurvey.scan(files, Path(scratch, "run"), only="code", workers=1)
        return time.process_time() - start


def opt_seconds(files):
    start = os.times()
    for path in files:
        subprocess.run([*OPT, path], stderr=subprocess.DEVNULL, check=True)
    end = os.times()
    return end.children_user + end.children_system - start.children_user - start.children_system


def main(corpus):
    for part in sorted(corpus.iterdir()):
        if files := sorted(part.rglob("*.bc")):
            ours = min(scan_seconds(part) for _ in range(3))
            sample = random.Random(0).sample(files, min(SAMPLE, len(files)))
            sizes = [sum(path.stat().st_size for path in paths) for paths in (files, sample)]
            # Part of its time goes by files and part by bytes, so the lower scale is taken.
            theirs = opt_seconds(sample) * min(sizes[0] / sizes[1], len(files) / len(sample))
            print(f"{part.name}: {ours:.3f} s against {theirs:.1f} s, {theirs / ours:.0f}x")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

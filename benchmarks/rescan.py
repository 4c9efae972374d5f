"""Measures what a scan saves by reuse and on identical modules, against a full scan.

    python benchmarks/rescan.py BITCODE_FOLDER SCRATCH_FOLDER [--copies 8] [-- OPTIONS OF SCAN]

The input is some copies of the first folder's tree of `.bc` files, made distinct. Times are CPU
seconds of the whole command with one worker, less its start-up.
"""

import argparse
import bisect
import itertools
import random
import shutil
from pathlib import Path

from scale import distinct, measure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("bitcode", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--copies", type=int, default=8)
    parser.add_argument("scan_options", nargs="*")
    options = parser.parse_intermixed_args()
    modules = sorted(options.bitcode.rglob("*.bc"))
    folder = options.scratch / "rescan"
    shutil.rmtree(folder, ignore_errors=True)
    tree, files = folder / "tree", []
    for copy, module in itertools.product(range(options.copies), modules):
        files.append(tree / str(copy) / module.relative_to(options.bitcode))
        files[-1].parent.mkdir(parents=True, exist_ok=True)
        files[-1].write_bytes(distinct(module.read_bytes(), len(files)))
    serials = iter(range(len(files) + 1, 1 << 24))

    def seconds(corpus: Path, run: str, *more: object) -> float:
        arguments = "-o", folder / run, "--workers", 1, *more, *options.scan_options
        return measure("scan", corpus, *arguments).cpu_seconds

    def change(some: list[Path]) -> None:
        for file in some:
            file.write_bytes(distinct(file.read_bytes(), next(serials)))

    def show(case: str, taken: float) -> None:
        print(f"| {case} | {taken - start_up:.2f} | {(taken - start_up) / (full - start_up):.0%} |")

    seconds(files[0], "compiled")
    start_up, full = seconds(files[0], "one"), seconds(tree, "run")
    print("| Scan | CPU s | Of a full one |\n|---|---|---|")
    show(f"Full, of {len(files):,} modules", full)
    show("Nothing changed", seconds(tree, "run"))
    sizes = list(itertools.accumulate(file.stat().st_size for file in files))
    change(files[: bisect.bisect(sizes, sizes[-1] / 100)])
    show("1% of the bytes changed, side by side", seconds(tree, "run"))
    change(random.Random(0).sample(files, len(files) // 100))
    show("1% of the files changed, at random", seconds(tree, "run"))
    moved = tree.rename(folder / "moved")
    show("The tree moved", seconds(moved, "other", "--reuse", folder / "run"))
    for file in sorted(moved.rglob("*.bc")):
        file.with_suffix(".copy.bc").hardlink_to(file)
    show("Full, with a copy beside each module", seconds(moved, "twice"))
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()

"""Fuzzes whole scans, every report, conversion and `fix`, with bounds checks on.

Each trial runs in a child process under caps on memory and time. One that crashes or hangs is
halved until the fault stands alone. Needs the LLVM tools that the tests do.
"""

import os
import sys
from collections import Counter
from pathlib import Path

import click

os.environ["BCSURVEY_CHECK_BOUNDS"] = "1"
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from bcsurvey.analyses.survey import prepare
from bcsurvey.processes.pool import CrashError, HangError, Pool
from support.fuzz_inputs import fuzz_input, write_seeds
from support.fuzzing import measured

POOL = Pool()
SECONDS = 600
RESIDENT_CAP = 2 << 30


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path))
@click.argument("seeds", nargs=-1)
@click.option("--inputs", default=1_000_000, show_default=True)
@click.option("--start", default=0, help="The number of the first input.")
@click.option("--trial", default=50_000, show_default=True, help="The inputs of one scan.")
@click.option("--rewritten", default=1000, show_default=True, help="Those of them that are fixed.")
@click.option("--save", type=int, help="Only write the input that has this number.")
def main(folder, seeds, inputs, start, trial, rewritten, save):
    if not folder.exists():
        folder.mkdir(parents=True)
        write_seeds(folder, seeds)
    if save is not None:
        (folder / f"{save}.mutant").write_bytes(fuzz_input(folder, save)[1])
        return
    POOL.call(prepare, seconds=SECONDS)
    POOL.close_idle()  # What compiling takes is not to count as memory.
    numbers = range(start, start + inputs)
    pending = [numbers[at : at + trial] for at in reversed(range(0, inputs, trial))]
    outcomes, faults, seconds, peak = Counter(), 0, 0.0, 0
    while pending:
        chosen = pending.pop()
        try:
            counts, found, used, resident = POOL.call(
                measured, folder, chosen, rewritten, seconds=SECONDS
            ).value
        except (CrashError, HangError) as error:
            counts, found, used, resident = Counter(), [repr(error)], 0, 0
            if half := len(chosen) // 2:
                pending += [chosen[half:], chosen[:half]]
        if resident > RESIDENT_CAP:
            found.append(f"{resident >> 20} MB resident")
            POOL.close_idle()  # A peak never falls.
        for fault in found:
            print(f"--start {chosen.start} --inputs {len(chosen)}: {fault}", flush=True)
        outcomes += counts
        faults, seconds, peak = faults + len(found), seconds + used, max(peak, resident)
    for (kind, outcome), count in sorted(outcomes.items()):
        print(f"{kind:10} {outcome:22} {count:9}")
    print(f"{faults} faults; {seconds:.0f} CPU seconds; at most {peak >> 20} MB resident")
    sys.exit(faults > 0)


if __name__ == "__main__":
    main()

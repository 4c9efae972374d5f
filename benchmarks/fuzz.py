"""Fuzzes the containers, the bitcode reader and every analysis, with bounds checks on.

Batches run in a child process under caps on memory and time. A batch that fails is halved until
the fault stands alone, and its inputs are saved. Needs the LLVM tools that the tests do.
"""

import os
import sys
import traceback
from collections import Counter
from pathlib import Path

import click

os.environ["BCSURVEY_CHECK_BOUNDS"] = "1"
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from bcsurvey.analyses.survey import prepare
from bcsurvey.processes.pool import Pool
from support.fuzzing import capped_fuzz, fuzz_input, write_seeds

# Arrow's own allocator reserves a gigabyte at a time, which would count against the cap.
POOL = Pool(environment={"ARROW_DEFAULT_MEMORY_POOL": "system"})
BATCH = 1000
SECONDS = 60  # For a batch, which normally takes about one.


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path))
@click.argument("seeds", nargs=-1)
@click.option("--inputs", default=1_000_000, show_default=True)
@click.option("--start", default=0, help="The number of the first input.")
@click.option("--most-faults", default=10, show_default=True, help="Stop after so many.")
def main(folder: Path, seeds: tuple[str, ...], inputs: int, start: int, most_faults: int) -> None:
    if not folder.exists():
        folder.mkdir(parents=True)
        write_seeds(folder, seeds)
    POOL.call(prepare, seconds=600)
    POOL.close_idle()  # What compiling takes is not to count as memory.
    outcomes: Counter[tuple[str, str]] = Counter()
    numbers = range(start, start + inputs)
    pending = [numbers[at : at + BATCH] for at in reversed(range(0, inputs, BATCH))]
    faults = peak = 0
    seconds = 0.0
    while pending and faults < most_faults:
        batch = pending.pop()
        try:
            counts, used, resident = POOL.call(capped_fuzz, folder, batch, seconds=SECONDS).value
        except Exception as error:  # noqa: BLE001 - any is a fault.
            faults += 1
            culprits = report(folder, batch, error)
            pending += filter(
                None, (batch[: batch.index(culprits[0])], range(culprits.stop, batch.stop))
            )
        else:
            outcomes += counts
            seconds, peak = seconds + used, max(peak, resident)
    for (kind, outcome), count in sorted(outcomes.items()):
        print(f"{kind:10} {outcome:9} {count:9}")
    print(f"{faults} faults; {seconds:.0f} CPU seconds; at most {peak >> 20} MB resident")
    sys.exit(faults > 0)


def report(folder: Path, batch: range, error: Exception) -> range:
    """Prints and saves the least part of a batch that still fails, and returns it."""
    POOL.close_idle()  # A process that has failed may fail again for that reason alone.
    for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]) if len(batch) > 1 else ():
        try:
            POOL.call(capped_fuzz, folder, half, seconds=SECONDS)
        except Exception as narrower:  # noqa: BLE001
            return report(folder, half, narrower)
    for number in batch:
        (folder / f"fault-{number}").write_bytes(fuzz_input(folder, number)[1])
    print(f"{folder}/fault-{batch[0]} ({len(batch)} inputs):", flush=True)
    traceback.print_exception(error, limit=0, chain=False)
    return batch


if __name__ == "__main__":
    main()

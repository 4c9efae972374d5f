"""The speed of `fix` and `convert-tbaa`, as multiples of that of LLVM's bare parse, in CPU time.

    python benchmarks/fix_speed.py FOLDER...

`--for link` rewrites only what conflicts, so give it a tree that two compilers built as well.
"""

import math
import sys
import tempfile
from pathlib import Path
from unittest import mock

import bcsurvey
from bcsurvey.fixing import fix as fixing
from speed import baseline, copied, megabytes, modules_of, table, timed

ROUNDS = 2
MEGABYTES = 40  # A part is taken in this many copies, so that start-up is a small share.
COMMANDS = {
    "`--for link`": (bcsurvey.fix, {"goal": "link"}),
    "`--for mlir-22`": (bcsurvey.fix, {"goal": "mlir-22"}),
    "`--to size-aware`": (bcsurvey.convert_tbaa, {"to": "size-aware"}),
    "`--to struct-path`": (bcsurvey.convert_tbaa, {"to": "struct-path"}),
}


def measure(command, options, inputs):
    """The seconds, and the share of the modules that were rewritten."""
    results = []
    with (
        tempfile.TemporaryDirectory() as output,
        mock.patch.object(fixing, "rescan", lambda _pipeline, _goal, outcomes, _: (outcomes, {})),
    ):
        seconds = timed(lambda: results.extend(command(inputs, output, workers=1, **options)))
    changed = [each.status in ("fixed", "converted") for each in results if each.output]
    return seconds, sum(changed) / len(changed)


def row(part):
    modules = modules_of(part)
    count = math.ceil(MEGABYTES / megabytes(modules))
    parse = min(baseline(modules) for _ in range(ROUNDS)) * count
    cells = [f"`{part.name}`", f"{megabytes(modules) * count / parse:.1f}"]
    with tempfile.TemporaryDirectory() as scratch:
        inputs = copied(part, count, Path(scratch))
        for command, options in COMMANDS.values():
            seconds, share = min(measure(command, options, inputs) for _ in range(ROUNDS))
            cells.append(f"{parse / seconds:.1f}x ({share:.0%})")
    return cells


if __name__ == "__main__":
    title = "Times as fast as the parse, without the rescan (share of the modules rewritten)"
    table(title, ["Part", "Parse, MB/s", *COMMANDS], (row(Path(each)) for each in sys.argv[1:]))

"""Sets the SPIR-V forecasts for generated nested types against llc-22 and spirv-val.

usage: PYTHONPATH=tests python benchmarks/spirv_oracle.py COUNT [SEED]
"""

import sys
import tempfile
from pathlib import Path
from random import Random

import polars as pl

from bcsurvey.analyses.spirv.vocabulary import EXTENSIONS, extension_names
from support.spirv import judged, nested_type, taking

SETUPS = {
    "spirv64": {},
    "spirv64, extensions": {"extensions": extension_names(EXTENSIONS)},
    "vulkan": {"environment": "vulkan"},
}


def compare(random: Random, count: int, settings: dict) -> pl.DataFrame:
    bodies = set()
    while len(bodies) < count:
        bodies.add(f"{{ {nested_type(random)}, {nested_type(random, random.randrange(3))} }}")
    ir = "".join(f"%t{n} = type {body}\n" for n, body in enumerate(sorted(bodies)))
    ir += taking(*(f"%t{n}" for n in range(count)))
    with tempfile.TemporaryDirectory() as folder:
        return judged(ir, Path(folder), only=lambda row: row["text"].startswith("%"), **settings)


def main(count: int, seed: int = 0) -> int:
    random, differences = Random(seed), 0
    for name, settings in SETUPS.items():
        comparisons = compare(random, count, settings)
        for measure, outcome, total in (
            comparisons.group_by("measure", "outcome").len().sort(pl.all()).rows()
        ):
            print(f"{name}: {measure} {outcome}: {total}")
        facts = comparisons.filter(measure="outcome")["fact"].value_counts(sort=True)
        print(f"{name}: llc's outcomes: {dict(facts.rows())}")
        for row in comparisons.filter(
            pl.col("outcome") != "agrees", pl.col("fact") != "left out"
        ).rows():
            print(" ", *row)
        differences += len(comparisons.filter(outcome="differs"))
    return int(differences > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

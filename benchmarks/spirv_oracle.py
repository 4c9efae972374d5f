"""Sets the SPIR-V forecasts for generated nested types against llc-22 and spirv-val, and
logical matching against spirv-val.

usage: PYTHONPATH=tests python benchmarks/spirv_oracle.py COUNT [SEED]
"""

import re
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

import polars as pl

from bcsurvey import AccessQualifier, Stage, TypeRegistry
from bcsurvey.analyses.spirv.vocabulary import EXTENSIONS, extension_names
from support.spirv import copy_is_valid, judged, nested_type, taking
from support.tools import assemble

SETUPS = {
    "spirv64": {},
    "spirv64, extensions": {"extensions": extension_names(EXTENSIONS)},
    "vulkan": {"environment": "vulkan"},
}


def named(bodies: list[str]) -> str:
    """A module that uses a struct `%tN` with each body."""
    structs = "".join(f"%t{n} = type {body}\n" for n, body in enumerate(bodies))
    return structs + taking(*(f"%t{n}" for n in range(len(bodies))))


def compare(random: Random, count: int, settings: dict) -> pl.DataFrame:
    bodies = set()
    while len(bodies) < count:
        bodies.add(f"{{ {nested_type(random)}, {nested_type(random, random.randrange(3))} }}")
    ir = named(sorted(bodies))
    with tempfile.TemporaryDirectory() as folder:
        return judged(ir, Path(folder), only=lambda row: row["text"].startswith("%"), **settings)


def repacked(random: Random, text: str) -> str:
    """The type with each struct packed or not by chance, and sometimes one small change."""
    closers = []

    def brace(match: re.Match) -> str:
        if "}" in match[0]:
            return closers.pop()
        opener, closer = random.choice([("{", "}"), ("<{", "}>")])
        closers.append(closer)
        return opener

    old, new = random.choice([("", ""), ("", ""), ("i32", "float"), ("[2 x", "[3 x")])
    return re.sub(r"<?\{|\}>?", brace, text).replace(old, new, 1)


def compare_matching(random: Random, count: int) -> Counter:
    """How many pairs of valid types got each pair of verdicts, ours first."""
    verdicts, settings = (
        Counter(),
        {"stage": Stage.AFTER_SELECTION, "access": AccessQualifier.ReadOnly},
    )
    with tempfile.NamedTemporaryFile(suffix=".bc") as file:
        while verdicts.total() < count:
            bodies = [f"{{ {nested_type(random)} }}" for _ in range(100)]
            bodies += [repacked(random, body) for body in bodies]
            Path(file.name).write_bytes(assemble(named(bodies)))
            registry = TypeRegistry(file.name)
            lowerings = [registry.lower(f"%t{n}", **settings) for n in range(len(bodies))]
            for first, second in zip(lowerings[:100], lowerings[100:], strict=True):
                if first.outcome == second.outcome == "valid" and verdicts.total() < count:
                    pair = first.type, second.type
                    verdicts[registry.match_logically(*pair), copy_is_valid(registry, *pair)] += 1
    return verdicts


def main(count: int, seed: int = 0) -> int:
    random, differences = Random(seed), 0
    for name, settings in SETUPS.items():
        comparisons = compare(random, count, settings)
        for measure, outcome, total in (
            comparisons.group_by("measure", "outcome").len().sort(pl.all()).rows()
        ):
            print(f"{name}: {measure} {outcome}: {total}")
        facts = comparisons.filter(measure="type")["fact"].value_counts(sort=True)
        print(f"{name}: llc's outcomes: {dict(facts.rows())}")
        for row in comparisons.filter(
            pl.col("outcome") != "agrees", pl.col("fact") != "left out"
        ).rows():
            print(" ", *row)
        differences += len(comparisons.filter(outcome="differs"))
    for (ours, theirs), total in sorted(compare_matching(random, count).items()):
        print(f"matching: we say {ours}, spirv-val says {theirs}: {total}")
        differences += total * (ours != theirs)
    return int(differences > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

"""A short, seeded run of what `benchmarks/fuzz.py` runs at length."""

import random

import pytest

from support.fuzzing import fuzz, write_seeds
from support.mutation import Seed
from support.tools import run_tool


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    write_seeds(folder)
    return folder


def test_mutating_records_keeps_the_bitstream_sound(seeds):
    data = (seeds / "modules/0001.bc").read_bytes()
    seed = Seed(data)
    mutants = {seed.mutated(random.Random(number)) for number in range(20)}
    assert len(mutants - {data}) >= 12
    for mutant in mutants:
        run_tool("llvm-bcanalyzer-22", stdin=mutant)


@pytest.mark.parametrize("start", range(0, 10_000, 2000))
def test_no_mutant_crashes_or_reads_out_of_range(seeds, start):
    outcomes = fuzz(seeds, range(start, start + 2000))
    for kind in ("records", "bytes", "container"):
        assert outcomes[kind, "failures"] > 0
    assert outcomes["records", "modules"] > outcomes["records", "inputs"] / 3

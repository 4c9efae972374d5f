"""A short, seeded run of what `benchmarks/fuzz.py` runs at length."""

import random

import pytest

from bcsurvey.sources.formats import bitstream
from bcsurvey.sources.limits import Allowance, Limits
from bcsurvey.sources.region import Region
from support.fuzzing import fuzz, write_seeds
from support.mutation import Seed, mutated_bytes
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


def test_the_short_cut_gives_what_cutting_into_blocks_would(seeds):
    data, taken = (seeds / "modules/0001.bc").read_bytes(), 0
    for number in range(500):
        region = Region.of_bytes(mutated_bytes(data, random.Random(number)), Allowance(Limits()))
        if region.peek(0, 4) == bitstream.MAGIC and (module := bitstream.plain_module(region)):
            assert list(bitstream.modules(region)) == [module]
            taken += 1
    assert 0 < taken < 500


@pytest.mark.parametrize("start", range(0, 10_000, 2000))
def test_no_mutant_crashes_or_reads_out_of_range(seeds, start):
    outcomes = fuzz(seeds, range(start, start + 2000))
    for kind in ("records", "bytes", "container"):
        assert outcomes[kind, "failures"] > 0
    assert outcomes["records", "modules"] > outcomes["records", "inputs"] / 3

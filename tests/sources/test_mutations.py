"""Mutated bitcode, as fuzzing makes it."""

import random

import pytest

from bcsurvey.sources.formats import bitstream
from bcsurvey.sources.limits import Allowance, Limits
from bcsurvey.sources.region import Region
from support.fuzz_inputs import write_seeds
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

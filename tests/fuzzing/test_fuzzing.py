"""A short, seeded run of what `benchmarks/fuzz.py` runs at length."""

import pytest

from support.fuzz_inputs import write_seeds
from support.fuzzing import fuzz

TRIAL = 1500


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    write_seeds(folder)
    return folder


@pytest.mark.parametrize("start", [0, TRIAL])  # With inferred links, and with one configured.
def test_no_mutant_stops_a_scan_a_report_or_a_repair(seeds, start):
    counts, faults = fuzz(seeds, range(start, start + TRIAL), rewritten=150)
    assert not faults, "\n".join(faults)
    for kind in ("records", "bytes", "container"):
        assert counts[kind, "failures"] > 0
    assert counts["records", "reported"] > counts["records", "inputs"] / 3
    assert counts["records", "size-aware converted"] > 0

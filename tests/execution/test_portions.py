"""A corpus that is concluded in portions gives what it gives as a whole."""

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bcsurvey import scan
from support.cases import CASES
from support.execution import SMALL_BATCHES, contents
from support.tools import compile_source

SIZE_AWARE = ("-Xclang", "-new-struct-path-tbaa")
PAIRS = {
    "linking/signature_{}.c": (),
    "linking/odr_layout_{}.cpp": (),
    "linking/extern_width_{}.c": (),
    "tbaa/mixed_{}.c": SIZE_AWARE,
    "tbaa/versions_{}.c": ("-fno-pointer-tbaa",),
}


def compiled(case, *flags):
    language = "c++" if case.endswith(".cpp") else "c"
    return compile_source((CASES / case).read_text(), "-O2", "-g", *flags, language=language)


@pytest.fixture(scope="module")
def shard(tmp_path_factory):
    """Each package has a fault. The last needs a copy of the first's library, and has no name."""
    rows = [(case, compiled(case.format("lib"), *flags)) for case, flags in PAIRS.items()]
    rows += [(case, compiled(case.format("main"))) for case in PAIRS]
    rows += [(None, rows[0][1]), (None, compiled("linking/signature_main.c", "-O0"))]
    packages, modules = zip(*rows, strict=True)
    path = tmp_path_factory.mktemp("shard") / "train.parquet"
    pq.write_table(pa.table({"content": modules, "package_source": packages}), path, 2)
    return path


def portions_of(run):
    return len(list(run.glob("programs/corpus-*")))


@pytest.mark.parametrize(("weight", "portions"), [(1, 5), (100_000, 3)])
def test_portions_give_the_same_tables(shard, tmp_path, monkeypatch, weight, portions):
    whole = scan(shard, tmp_path / "whole", workers=1, config=SMALL_BATCHES)
    monkeypatch.setattr("bcsurvey.execution.portions.PORTION_WEIGHT", weight)
    divided = scan(shard, tmp_path / "divided", workers=1, config=SMALL_BATCHES)
    assert (portions_of(tmp_path / "whole"), portions_of(tmp_path / "divided")) == (1, portions)
    assert whole.table("link_causes").collect()["program"].n_unique() == len(PAIRS) + 1
    assert contents(divided.path) | {"programs": None} == contents(whole.path) | {"programs": None}
    links = [
        run.table("programs").collect().sort("program", "module_id") for run in (whole, divided)
    ]
    assert links[0].drop("program_id").equals(links[1].drop("program_id"))
    names, numbers, both = (
        links[1]
        .select(
            pl.n_unique("program", "program_id"), both=pl.struct("program", "program_id").n_unique()
        )
        .row(0)
    )
    assert names == numbers == both


def test_a_configured_link_may_span_packages(shard, tmp_path, monkeypatch):
    monkeypatch.setattr("bcsurvey.execution.portions.PORTION_WEIGHT", 1)
    (config := tmp_path / "all.toml").write_text('[tbaa.link_groups]\nall = ["*"]\n')
    links = scan(shard, tmp_path / "run", workers=1, config=config).table("programs").collect()
    assert (portions_of(tmp_path / "run"), links["program_id"].n_unique()) == (1, 1)

"""Identical modules keep their rows in every place, and one of them is counted."""

import polars as pl
import pytest

from bcsurvey.analyses import survey
from bcsurvey.analyses.walk import scan as walk_analysis
from bcsurvey.config import Config
from bcsurvey.execution import worker
from bcsurvey.execution.scan import scan
from support.execution import MODULES, SMALL_BATCHES, contents, failures, make_corpus
from support.sources import tar_of


def counted_for(out):
    """From the Parquet files alone: the key of each copy, with that of the module counted."""
    modules = pl.read_parquet(out / "modules" / "*.parquet")
    pairs = modules.join(modules, left_on="duplicate_of", right_on="module_id")
    return dict(pairs.select("key", "key_right").rows())


@pytest.mark.parametrize("config", [Config(), SMALL_BATCHES])
def test_a_loose_file_is_counted_and_the_marks_follow_the_tree(tmp_path, out, config):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    data = [module.read_bytes() for module in MODULES]
    (corpus / "a.tar").write_bytes(tar_of([(f"{n}.bc", each) for n, each in enumerate(data)]))
    for name in ("y.bc", "z.bc"):
        (corpus / name).write_bytes(data[0])
    assert scan(corpus, out, config=config).manifest.copies == 2
    assert counted_for(out) == {"a.tar!0.bc": "y.bc", "z.bc": "y.bc"}
    (corpus / "y.bc").unlink()
    assert scan(corpus, out, config=config).manifest.copies == 1
    assert counted_for(out) == {"a.tar!0.bc": "z.bc"}
    (corpus / "z.bc").unlink()
    run = scan(corpus, out, config=config)
    assert (run.manifest.copies, run.manifest.reused_modules) == (0, len(MODULES))
    assert run.table("modules").collect()["duplicate_of"].count() == 0


def test_they_are_analysed_once_and_get_the_rows_of_their_own_analysis(tmp_path, out, monkeypatch):
    corpus, analyse, seen = make_corpus(tmp_path / "corpus", copies=3), walk_analysis.analyse, []
    (corpus / "also-damaged.bc").write_bytes((corpus / "damaged.bc").read_bytes())

    def counting(context):
        seen.extend(module.source for module in context.sources)
        return analyse(context)

    monkeypatch.setattr(walk_analysis, "analyse", counting)
    run = scan(corpus, out, workers=1)
    assert len(seen) == len(MODULES)
    assert failures(run).keys() == {"damaged.bc", "also-damaged.bc"}
    monkeypatch.setattr(
        worker, "identity_of", lambda m: f"{survey.module_id(m.source) % 2**64:032x}"
    )
    scan(corpus, tmp_path / "each", workers=1)
    assert len(seen) == 4 * len(MODULES)
    assert contents(out) == contents(tmp_path / "each")

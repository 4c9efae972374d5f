"""The model is built once, and only as far as the chosen analyses need it."""

import pytest

from bcsurvey import scan
from bcsurvey.models.tbaa import build as building
from support.surveys import tables_of
from support.tbaa_links import build


@pytest.mark.parametrize(("only", "sizings"), [(None, 1), (["mlir"], 0)])
def test_one_model_for_each_batch(monkeypatch, only, sizings):
    calls = []
    for name in ("read_model", "infer_sizes"):
        original = getattr(building, name)
        monkeypatch.setattr(
            building, name, lambda *a, f=original: calls.append(f.__name__) or f(*a)
        )
    tables_of(build("versions_main.c"), only=only)
    assert calls == ["read_model"] + ["infer_sizes"] * sizings


def test_either_analysis_finds_the_conflicts(tmp_path):
    (corpus := tmp_path / "corpus").mkdir()
    (corpus / "main.bc").write_bytes(build("versions_main.c"))
    (corpus / "lib.bc").write_bytes(build("versions_lib.c", version=19))
    runs = [scan(corpus, tmp_path / only, only=only, workers=1) for only in ("linking", "tbaa")]
    conflicts = [run.table("tbaa_conflicts").sort("module_id").collect() for run in runs]
    assert conflicts[0].equals(conflicts[1])
    assert conflicts[0]["severity"].to_list() == ["error"] * 2
    assert [run.has("tbaa") for run in runs] == [False, True]
    assert [run.table("costs").collect().is_empty() for run in runs] == [True, False]

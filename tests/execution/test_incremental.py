"""Scanning again gives what scanning afresh would, with less work."""

import dataclasses
import os
import random
import shutil

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bcsurvey.analyses.registry import ANALYSES
from bcsurvey.config import Config
from bcsurvey.execution import job, worker
from bcsurvey.execution.scan import scan
from support.execution import MODULES, SMALL_BATCHES, contents, make_corpus, snapshot, variant
from support.sources import parquet_of, tar_of
from support.tools import run_tool


def analysed(run):
    return run.manifest.modules - run.manifest.reused_modules


def afresh(corpus, tmp_path):
    shutil.rmtree(tmp_path / "fresh", ignore_errors=True)
    return contents(scan(corpus, tmp_path / "fresh").path)


def test_unchanged_input_is_not_even_read(corpus, out, monkeypatch):
    scan(corpus, out, label="kept")
    before, parts = contents(out), snapshot(out / "metadata_edges")
    (out / "modules" / "mine.txt").write_text("a user's own file")
    monkeypatch.setattr(worker, "read", lambda *_: pytest.fail("it was read"))
    run = scan(corpus, out, workers=2, config=Config(execution=SMALL_BATCHES.execution))
    assert (analysed(run), run.manifest.label) == (0, "kept")
    assert (contents(out), snapshot(out / "metadata_edges")) == (before, parts)
    assert (out / "modules" / "mine.txt").exists()


def test_a_trailing_slash_changes_nothing(corpus, out, caplog):
    scan(corpus, out)
    assert analysed(scan(f"{corpus}/", out)) == 0
    assert "no bitcode" not in caplog.text


def test_random_edits_cost_only_the_modules_that_changed(tmp_path, out):
    corpus, rng = make_corpus(tmp_path / "corpus", copies=2), random.Random(1)
    scan(corpus, out, config=SMALL_BATCHES)
    for night in range(2):
        changed, removed, rebuilt, broken = rng.sample(sorted(corpus.glob("part*/*.bc")), 4)
        changed.write_bytes(variant(rng.choice(MODULES), 2 * night))
        (corpus / "part0" / f"added{night}.bc").write_bytes(variant(MODULES[0], 2 * night + 1))
        removed.unlink()
        rebuilt.write_bytes(rebuilt.read_bytes())
        broken.rename(corpus / f"broken{night}.bc").write_bytes(b"BC\xc0\xde")
        assert analysed(scan(corpus, out, config=SMALL_BATCHES)) == 2
        assert contents(out) == afresh(corpus, tmp_path)


def test_a_change_that_keeps_size_and_time_is_seen(corpus, out, tmp_path):
    archive = corpus / "a.tar"
    archive.write_bytes(tar_of([("m.bc", MODULES[0].read_bytes())]))
    scan(corpus, out)
    before = archive.stat()
    archive.write_bytes(tar_of([("m.bc", variant(MODULES[0], 1))]))
    os.utime(archive, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert archive.stat().st_size == before.st_size
    assert analysed(scan(corpus, out)) == 1
    assert contents(out) == afresh(corpus, tmp_path)


def test_a_thin_archive_changes_with_its_members(corpus, out, tmp_path):
    members = sorted((corpus / "part0").iterdir())[:2]
    run_tool("llvm-ar-22", "rcS", "--thin", tmp_path / "thin", *members)
    assert [analysed(scan(tmp_path / "thin", out)) for _ in range(2)] == [2, 0]
    members[1].write_bytes(variant(members[1], 1))
    assert analysed(scan(tmp_path / "thin", out)) == 1
    assert contents(out) == afresh(tmp_path / "thin", tmp_path)


def test_a_row_added_to_a_split_shard_is_all_that_is_analysed(tmp_path, out):
    shard, rows = tmp_path / "train-0.parquet", [module.read_bytes() for module in MODULES] * 3
    shard.write_bytes(parquet_of(rows, row_group_size=3))
    assert analysed(scan(shard, out, config=SMALL_BATCHES)) == len(rows)
    shard.write_bytes(parquet_of([variant(MODULES[0], 1), *rows], row_group_size=3))
    assert analysed(scan(shard, out, config=SMALL_BATCHES)) == 1
    assert contents(out) == afresh(shard, tmp_path)


def test_reuse_leaves_the_old_run_as_it_was(corpus, out, tmp_path):
    old = tmp_path / "old"
    scan(corpus, old, config=SMALL_BATCHES)
    before = snapshot(old)
    (corpus / "part0" / MODULES[1].name).write_bytes(variant(MODULES[0], 1))
    assert analysed(scan(corpus, out, reuse=old)) == 1
    assert analysed(scan(corpus, out, reuse=old)) == 0
    assert analysed(scan(corpus, out, reuse=out)) == 0
    assert snapshot(old) == before
    shutil.rmtree(old)
    assert contents(out) == afresh(corpus, tmp_path)


def test_other_settings_and_versions_are_never_reused(corpus, out, tmp_path, monkeypatch):
    scan(corpus, out)
    config = msgspec.convert({"limits": {"nesting": 3}}, Config)
    assert analysed(scan(corpus, tmp_path / "new", config=config, reuse=out)) == len(MODULES)
    raised = dataclasses.replace(ANALYSES[-1], version=ANALYSES[-1].version + 1)
    monkeypatch.setattr(job, "ANALYSES", (*ANALYSES[:-1], raised))
    assert analysed(scan(corpus, out)) == len(MODULES)
    assert contents(out)["modules"] == contents(tmp_path / "new")["modules"]


def test_lost_and_cut_files_are_made_again(tmp_path, out):
    corpus = make_corpus(tmp_path / "corpus", copies=3)
    scan(corpus, out, config=SMALL_BATCHES)
    before = contents(out)
    first, second, third, *_ = sorted(part.stem for part in (out / "types").iterdir())
    (out / "types" / f"{first}.parquet").unlink()
    (out / "modules" / f"{second}.parquet").write_bytes(b"")
    (out / "_receipts" / f"{third}.json").write_bytes(b"")
    assert analysed(scan(corpus, out, config=SMALL_BATCHES)) < 3 * len(MODULES)
    assert contents(out) == before


def test_a_moved_tree_is_reused_by_content(tmp_path, out):
    corpus = make_corpus(tmp_path / "corpus", copies=2)
    for number in range(12):
        (corpus / f"v{number}.bc").write_bytes(variant(MODULES[number % 3], number))
    scan(corpus, tmp_path / "old", config=SMALL_BATCHES)
    moved = corpus.rename(tmp_path / "elsewhere")
    members = [(path.name, path.read_bytes()) for path in sorted((moved / "part1").iterdir())]
    shutil.rmtree(moved / "part1")
    (moved / "lib.tar").write_bytes(tar_of([("new.bc", variant(MODULES[3], 99)), *members]))
    assert analysed(scan(moved, out, reuse=tmp_path / "old", config=SMALL_BATCHES)) == 1
    assert contents(out) == afresh(moved, tmp_path)


def test_files_that_swap_their_contents(corpus, out, tmp_path):
    scan(corpus, out)
    first, second = (corpus / "part0" / module.name for module in MODULES[:2])
    shutil.copy(MODULES[1], first)
    shutil.copy(MODULES[0], second)
    assert analysed(scan(corpus, out)) == 0
    assert contents(out) == afresh(corpus, tmp_path)


def test_the_same_bytes_under_another_label_are_not_reused(tmp_path, out):
    shard = tmp_path / "train-0.parquet"
    for language in ("c", "rust"):
        pq.write_table(
            pa.table({"content": [MODULES[0].read_bytes()], "language": [language]}), shard
        )
        assert scan(shard, out).table("modules").collect()["language"].to_list() == [language]

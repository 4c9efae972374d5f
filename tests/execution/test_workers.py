"""The map over items that scans and other commands run on."""

import pytest

from bcsurvey.execution.scan import scan
from bcsurvey.execution.workers import open_workers
from bcsurvey.processes.pool import CrashError, HangError
from support.execution import MODULES, SMALL_BATCHES, contents, variant
from support.execution_tasks import OTHER_POOL, ask_other_pool, obey
from support.sources import parquet_of


def test_a_death_is_a_result_and_an_exception_is_raised():
    with open_workers(None, 2) as workers:
        found = dict(workers.map(obey, iter([1, "crash", 2, "hang", 4]), seconds=600))
        assert (type(found.pop("crash")), type(found.pop("hang"))) == (CrashError, HangError)
        assert found == {1: 1, 2: 0.5, 4: 0.25}
        with pytest.raises(ZeroDivisionError):
            list(workers.map(obey, [0]))


def test_a_child_does_not_talk_to_its_parents_children():
    ours = ask_other_pool(None)
    with open_workers(None, None) as workers:
        ((_, theirs),) = workers.map(ask_other_pool, [None])
    assert ask_other_pool(None) == ours != theirs
    OTHER_POOL.close()


def test_one_row_group_is_dealt_out_to_the_workers(tmp_path, out):
    shard = tmp_path / "train-0.parquet"
    shard.write_bytes(parquet_of([variant(MODULES[n % 7], n) for n in range(30)]))
    scan(shard, out, workers=2, config=SMALL_BATCHES)
    scan(shard, tmp_path / "alone", workers=1, config=SMALL_BATCHES)
    assert [len(list((run / "modules").iterdir())) for run in (out, tmp_path / "alone")] == [2, 1]
    assert contents(out) == contents(tmp_path / "alone")

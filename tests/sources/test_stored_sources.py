"""A stored `source` as an input."""

import gzip

import pytest

from bcsurvey.errors import SurveyError
from bcsurvey.sources.inputs import expand
from support.sources import ar_of, items, modules, outline, parquet_of, shell, tar_of

LIBRARY = ar_of([("a.o", shell(1)), ("a.o", shell(2)), ("two.o", shell(3) + shell(4))])


@pytest.fixture(autouse=True)
def corpus(write):
    write("in/lib.a", LIBRARY)
    write("in/all.tgz", gzip.compress(tar_of([("d/lib.a", LIBRARY), ("b![0].bc", shell(5))])))
    write("in/train.parquet", parquet_of([shell(n) for n in range(12)]))
    write("in/lib.a!a.o", shell(6))
    write("in/caf\udce9.bc", shell(7))
    write("in/caf\udce9.a", LIBRARY)


def test_every_source_gives_its_module_alone_and_in_a_list(write):
    everything = {item.source: item.data for item in items("in")}
    del everything["in/lib.a!a.o"]  # A file that has that very name wins.
    for source, data in everything.items():
        assert list(modules(source).values()) == [data], source
    chosen = dict(list(everything.items())[::2])
    write("list", "\n".join(chosen).encode())
    assert {item.source: item.data for item in items("@list")} == chosen


def test_a_container_gives_all_that_it_holds():
    assert list(modules("in/all.tgz!d/lib.a!two.o")) == ["d/lib.a!two.o!1", "d/lib.a!two.o!2"]


@pytest.mark.parametrize("whole", ["in/train.parquet", "in"])
def test_a_member_of_what_is_named_too_counts_once(whole):
    assert len(items(["in/train.parquet!row-1", whole])) == len(items(whole))


def test_a_member_that_is_not_there_is_a_failure():
    found = items(["in/lib.a!b.o", "in/lib.a!a.o#2"])
    assert outline(found) == [("lib.a!a.o#2", "module"), ("lib.a!b.o", "unreadable")]
    with pytest.raises(SurveyError, match=r"in/gone\.a!a\.o: No such file"):
        expand("in/gone.a!a.o")


def test_another_selection_has_another_stamp():
    inputs = ("in/train.parquet", "in/train.parquet!row-1", "in/train.parquet!row-2")
    assert len({expand(name)[0].stamp for name in inputs}) == 3

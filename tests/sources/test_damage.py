"""Damage and limits: a failure names the cause, and what was readable is kept."""

import gzip
import random
import struct
import tracemalloc
import zipfile
from pathlib import Path

import pytest

from bcsurvey.config import Config
from bcsurvey.sources.corpus import read_inputs
from bcsurvey.sources.faults import Code
from bcsurvey.sources.items import Failure, ModuleBytes
from bcsurvey.sources.limits import Limits
from support.sources import (
    COMPRESSORS,
    ar_of,
    block,
    items,
    modules,
    outline,
    parquet_of,
    shell,
    tar_of,
    zip_of,
)
from support.surveys import survey
from support.tools import run_tool

THREE = [(f"{n}.bc", shell(n, 2000)) for n in range(3)]


def test_a_truncated_file_never_loses_a_module_in_silence(samples, write):
    folder, expected = samples
    chance = random.Random(1)
    for name in sorted(expected.keys() - {"thin.a"}):
        data = (folder / name).read_bytes()
        whole = list(modules(folder / name).values())
        for _ in range(25):
            # At an even length, some formats may end after any member or block.
            size = chance.randrange(513, len(data)) | 1 if len(data) > 513 else len(data)
            found = items(write("cut", data[:size]))
            kept = [item.data for item in found if isinstance(item, ModuleBytes)]
            has_failure = any(isinstance(item, Failure) for item in found)
            assert kept == whole or has_failure, (name, size)


@pytest.mark.parametrize("name", ["a.bc", "split.o", "wrapper.bc"])
def test_bitcode_cut_short_is_a_failure(samples, write, name):
    data = (samples[0] / name).read_bytes().rstrip(b"\0")
    sizes = [*range(64), *range(len(data) - 1200, len(data))]  # Where the blocks begin and end.
    write("cuts", ar_of((f"{size}.bc", data[:size]) for size in sizes))
    (chunk,) = survey(items("cuts"), Config(), analyses=[])
    failed = {key.partition("!")[0] for key in chunk.tables["failures"]["key"].to_pylist()}
    assert len(failed) == len(sizes)


@pytest.mark.parametrize("pack", [ar_of, tar_of])
def test_members_before_a_cut_are_kept(write, pack):
    data = pack(THREE)
    found = items(write("cut", data[: data.index(THREE[2][1]) + 100]))
    assert outline(found) == [
        ("cut!0.bc", "module"),
        ("cut!1.bc", "module"),
        ("cut", "damaged-container"),
    ]
    assert "'2.bc'" in found[2].message


def test_tar_damage_that_tarfile_takes_for_the_end(write):
    data = tar_of(THREE)
    third = data.index(b"2.bc")
    for damaged in (data[:third], data[:third] + b"X" + data[third + 1 :]):
        kinds = [what for _, what in outline(items(write("a.tar", damaged)))]
        assert kinds == ["module", "module", "damaged-container"]


@pytest.mark.parametrize("method", COMPRESSORS)
def test_a_compressed_file_that_lacks_its_last_byte(write, method):
    found = items(write("a", COMPRESSORS[method](shell(1))[:-1]))
    assert outline(found) == [("a", "damaged-container")]


def test_a_module_whose_checksum_is_wrong_is_not_analysed(write):
    for data in (gzip.compress(shell(1), 0), zip_of([("a", shell(1))], zipfile.ZIP_STORED)):
        (failure,) = items(write("a", data.replace(b"name", b"nome")))
        assert "CRC" in failure.message


@pytest.mark.parametrize("pack", [ar_of, tar_of, zip_of])
def test_a_bad_member_costs_only_itself(write, pack):
    members = [("a.o", b"\x7fELF\2\1"), ("b.bc", shell(1)[:20]), ("c.bc", shell(2))]
    assert [what for _, what in outline(items(write("pack", pack(members))))] == [
        *("damaged-container", "damaged-bitcode", "module")
    ]


def test_a_bad_row_group_costs_only_itself(write):
    contents = [data for _, data in THREE]
    data = parquet_of(contents, row_group_size=1, write_page_checksum=True, write_statistics=False)
    assert outline(items(write("a", data.replace(shell(1, 2000), shell(7, 2000))))) == [
        ("a!row-0", "module"),
        ("a!row-group-1", "damaged-container"),
        ("a!row-2", "module"),
    ]


def test_a_missing_member_of_a_thin_archive(write):
    run_tool("llvm-ar-22", "rcS", "--thin", "thin.a", *(write(*member) for member in THREE))
    Path("1.bc").unlink()
    assert [what for _, what in outline(items("thin.a"))] == ["module", "unreadable", "module"]


def test_bytes_after_a_module(write):
    for padding in (b"\n", b"\n" * 8, bytes(10_000)):
        assert modules(write("a.bc", shell(1) + padding)) == {"a.bc": shell(1)}
    found = items(write("a.bc", shell(1) + b"this is no padding"))
    assert outline(found) == [("a.bc!1", "module"), ("a.bc", "damaged-bitcode")]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.bc", b"", "empty"),
        ("a.bc", b"BC\xc0\xde", "module block is missing"),
        ("a.bc", b"; ModuleID = 'a.c'\n", "ends in .ll"),
        ("a.bc.gz", gzip.compress(b"<html>", mtime=0), "web page"),
        ("train-0.parquet", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_a_name_that_promises_bitcode_in_vain(write, name, data, cause):
    (failure,) = items(write(name, data))
    assert cause in failure.message


def nested(depth):
    return gzip.compress(nested(depth - 1)) if depth else shell(1)


def test_nesting(write):
    assert outline(items(write("a", nested(8)))) == [("a", "module")]
    (failure,) = items(write("a", nested(9)))
    assert (failure.code, "limits.nesting = 8" in failure.message) == ("over-limit", True)


def test_module_size(write):
    archive = write("a.tar", tar_of([("big.bc", shell(1, 2000)), ("small.bc", shell(2))]))
    big, small = items(archive, module_bytes=len(shell(1, 2000)) - 1)
    assert "limits.module_bytes" in big.message
    assert small.data == shell(2)
    assert items(archive, module_bytes=len(shell(1, 2000)))[0].data == shell(1, 2000)


@pytest.mark.parametrize("pack", [tar_of, zip_of])
def test_member_count(write, pack):
    found = items(write("a", pack([(f"{n}", b"") for n in range(9)])), members=4)
    assert len(found) == 5
    assert "limits.members = 4" in found[-1].message


def test_claims_are_refused_before_they_are_read(write):
    elf = b"\x7fELF\2\1".ljust(40, b"\0") + struct.pack("<Q12xHH", 64, 1000, 0) + bytes(64_000)
    assert "limits.table_bytes" in items(write("a", elf), table_bytes=63_999)[0].message
    claim = b"BC\xc0\xde" + block(8)[:4] + b"\xff" * 4 + bytes(100)
    assert "limits.module_bytes" in items(write("a", gzip.compress(claim)))[0].message


BOMBS = {
    "gzip": lambda data: gzip.compress(tar_of([("a", data)])),
    "deflate": lambda data: zip_of([("a", data)]),
    "bzip2": lambda data: zip_of([("a", data)], zipfile.ZIP_BZIP2),
    "parquet": lambda data: parquet_of([data[:20_000]] * 500),
}


@pytest.mark.parametrize("kind", BOMBS)
def test_expansion(write, kind):
    bomb = write("bomb", BOMBS[kind](shell(0, 19_976) + shell(0, 4_000_000)))
    last = items(bomb, expansion_bytes=100_000, expansion_ratio=10)[-1]
    assert (last.source, last.code) == ("bomb", "over-limit")
    assert "limits.expansion_ratio = 10" in last.message


def test_modules_that_share_one_string_table_count_as_expansion(write):
    data = b"BC\xc0\xde" + block(8, b"body") * 1000 + block(23, bytes(100_000))
    found = items(write("a.bc", data), expansion_bytes=1, expansion_ratio=2)
    assert [what for _, what in outline(found)] == ["module", "module", "over-limit"]


@pytest.mark.parametrize(
    "pack",
    [
        ar_of,
        tar_of,
        zip_of,
        lambda members: gzip.compress(tar_of(members), 1),
        lambda members: parquet_of([data for _, data in members]),
    ],
)
def test_an_archive_is_streamed(write, pack):
    archive = write("big", pack([(f"{n}.bc", shell(n, 100_000)) for n in range(200)]))
    tracemalloc.start()
    try:
        assert sum(len(item.data) for item in read_inputs(archive, Limits())) > 20_000_000
        assert tracemalloc.get_traced_memory()[1] < 3_000_000
    finally:
        tracemalloc.stop()


def test_every_code_and_limit_is_documented():
    docs = Path(__file__).parents[2] / "docs"
    after_reading = {Code.ANALYSIS_ERROR, Code.CRASHED, Code.TIMED_OUT}
    of_reading = {*Code, *Limits.__struct_fields__} - after_reading
    for file, names in (("inputs.md", of_reading), ("runs.md", after_reading)):
        page = (docs / file).read_text()
        assert not [name for name in names if f"`{name}`" not in page]

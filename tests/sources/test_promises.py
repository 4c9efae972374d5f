"""What should hold bitcode is read, or is named."""

import io
import os
import resource
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bcsurvey.llvm import assembler
from bcsurvey.sources.formats.parquet.shards import NO_MODULES
from support.sources import COMPRESSORS, ar_of, items, modules, outline, shell
from support.tools import run_tool

LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"
TEXT = b"@a = global i8 1\n"


@pytest.mark.parametrize("name", ["a.o", "a.a", "a.tar.gz", "a.tgz", "a.lib", "a.so.1", "a.ll"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (bytes(900), "zeros"),
        (LFS, "git lfs pull"),
        (b"<!DOCTYPE html>", "web page"),
    ],
    ids=["empty", "zeros", "lfs", "html"],
)
def test_a_stand_in_is_a_failure(write, name, content, cause):
    for data in (content, ar_of([(name, content)])):
        (failure,) = items(write(name, data))
        assert cause in failure.message


@pytest.mark.parametrize(
    ("name", "content", "outcome"),
    [
        ("a.o", b"\x7fEL", "not-bitcode"),
        ("a.a", b"?<arch>\n" + bytes(60), "not-bitcode"),
        ("a.o", b"\x01\xf7" + bytes(60), "object without bitcode"),
        ("libm.a", b"/* GNU ld script */\nGROUP ( libm-2.36.a )\n", "unrelated file"),
        ("teapot.obj", b"v 0.1 0.2 0.3\n", "unrelated file"),
        ("logo.png", LFS, "unrelated file"),
        ("table.csv.gz", LFS, "unrelated file"),
        ("__init__.py", b"", "unrelated file"),
    ],
)
def test_other_content(write, name, content, outcome):
    assert outline(items(write(name, content))) == [(name, outcome)]


def test_a_broken_link_to_a_library_is_a_failure(write):
    write("in/a.bc", shell(1))
    for name in ("lib.a", "lib.so"):
        os.symlink("gone", f"in/{name}")
    assert outline(items("in"))[1:] == [("lib.a", "unreadable"), ("lib.so", "broken link")]


@pytest.mark.parametrize("inputs", ["in", ["in/blobs", "in/tree/main.ll"], "in/*/*"])
def test_text_is_read_through_the_link_that_names_it(write, inputs):
    write("in/blobs/3f9a", TEXT)
    write("in/tree/other.ll", TEXT)
    os.symlink("../blobs/3f9a", "in/tree/main.ll")
    os.symlink("other.ll", "in/tree/same.ll")
    found = list(modules(inputs))
    assert "tree/main.ll" in found
    assert "tree/same.ll" not in found


def test_such_a_link_in_an_archive_is_a_failure(write):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, target in (("main.ll", "3f9a"), ("same.ll", "long" * 40 + ".ll")):
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, target
            archive.addfile(link)
    assert outline(items(write("a", buffer.getvalue()))) == [
        ("a!main.ll", "unsupported"),
        ("a!same.ll", "link in an archive"),
    ]


def test_wllvm_objects_say_where_their_bitcode_is(samples, write):
    section = f"--add-section=.llvm_bc={write('path', b'.a.o.bc')}"
    run_tool("llvm-objcopy-22", section, samples[0] / "plain.o", "a.o")
    (skipped,) = items("a.o")
    assert ".llvm_bc section (wllvm, gllvm)" in skipped.reason


@pytest.mark.usefixtures("write")
def test_parquet_summaries_are_skipped():
    table, footers = pa.table({"content": [shell(1)]}), []
    pq.write_to_dataset(table, "set", basename_template="{i}.parquet", metadata_collector=footers)
    pq.write_metadata(table.schema, "set/_common_metadata")
    pq.write_metadata(table.schema, "set/_metadata", metadata_collector=footers)
    assert [outcome for _, outcome in outline(items("set"))] == ["module", NO_MODULES, NO_MODULES]


@pytest.mark.usefixtures("write")
def test_bitcode_in_another_column_is_a_failure_that_names_it():
    pq.write_table(pa.table({"image": [b"PNG"] * 2, "ir": [None, shell(1)]}), "a.parquet")
    (failure,) = items("a.parquet")
    assert failure.message == "its bitcode is in the column 'ir'; rename that to 'content'"


def test_text_may_expand_less_than_bitcode(write):
    name = write("a.ll.zst", COMPRESSORS["zst"](b" " * 2_000_000 + TEXT))
    assert outline(items(name)) == [(name, "module")]
    (failure,) = items(name, text_expansion_bytes=1_000_000)
    assert (failure.code, "text_expansion_bytes" in failure.message) == ("over-limit", True)


def test_text_is_assembled_where_memory_cannot_be_capped(monkeypatch):
    def refuse(*_):  # As macOS does.
        raise ValueError("current limit exceeds maximum limit")

    monkeypatch.setattr(resource, "setrlimit", refuse)
    assert assembler._assemble(TEXT.decode(), 1 << 30).startswith(b"BC")

"""Every container gives the bytes that LLVM's own tools take out of it."""

import gzip
import struct
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from msgspec.structs import replace

from bcsurvey.config import Config
from bcsurvey.errors import SurveyError
from bcsurvey.sources.corpus import fetch, fetch_all
from bcsurvey.sources.formats.parquet import shards
from bcsurvey.sources.items import ModuleBytes
from bcsurvey.sources.limits import Limits
from support.sources import ar_of, items, modules, outline, parquet_of, shell, tar_of, zip_of
from support.surveys import survey
from support.tools import run_tool


def unwrapped(data):
    """A dumped section as LLVM reads it: without the wrapper and what pads it."""
    if data.startswith(b"\xde\xc0\x17\x0b"):
        offset, size = struct.unpack_from("<II", data, 8)
        return data[offset : offset + size]
    return data


def test_each_sample_gives_exactly_its_modules(samples):
    folder, expected = samples
    for name, files in expected.items():
        found = list(modules(folder / name).values())
        assert len(found) == len(files), name
        for data, file in zip(found, files, strict=True):
            assert file is None or data == unwrapped((folder / file).read_bytes()), name


def test_the_suffix_and_a_stream_around_it_change_nothing(samples, write):
    folder, expected = samples
    for name in expected.keys() - {"thin.a"}:
        data = (folder / name).read_bytes()
        plain = list(modules(folder / name).values())
        assert list(modules(write("x.txt", data)).values()) == plain, name
        streamed = write("x.o", gzip.compress(tar_of([("x", data), ("y", data)]), 1))
        assert list(modules(streamed).values()) == plain * 2, name


@pytest.mark.parametrize("name", ["split.o", "cat.bc", "cat-b.bc"])
def test_joined_modules_equal_those_of_llvm_modextract(samples, name):
    path = samples[0] / name
    found = modules(path)
    assert list(found) == [f"{name}!1", f"{name}!2"]
    for index, data in enumerate(found.values()):
        assert data == run_tool("llvm-modextract-22", "-b", "-n", index, path, "-o", "-")


def test_a_thinlto_index_is_skipped(samples, write):
    run_tool("opt-22", "-module-summary", samples[0] / "a.bc", "-o", "a.o")
    run_tool("llvm-lto-22", "-thinlto-action=thinlink", "a.o", "-o", "a.index.bc")
    (chunk,) = survey(items(["a.index.bc", write("b.thinlto.bc", b"")]), Config(), analyses=[])
    assert outline(chunk.skipped) == [
        ("a.index.bc", "ThinLTO index"),
        ("b.thinlto.bc", "unrelated file"),
    ]
    assert chunk.tables["failures"].num_rows == 0


def test_a_rust_library(write):
    write("lib.rs", b"pub fn twice(x: u32) -> u32 { 2 * x }")
    run_tool("rustc", "--crate-type=rlib", "-Ccodegen-units=1", "-Cembed-bitcode=yes", "lib.rs")
    ((member, data),) = modules("liblib.rlib").items()
    run_tool("llvm-ar-22", "x", "liblib.rlib", member)
    run_tool("llvm-objcopy-22", "--dump-section=.llvmbc=lib.bc", member, "unused")
    assert data == Path("lib.bc").read_bytes()


@pytest.mark.parametrize(
    ("target", "flags", "section"),
    [("x86_64-linux-gnu", "a", ".llvmbc"), ("x86_64-windows-gnu", "dr", ".llvm.lto")],
)
def test_objects_with_more_sections_than_their_header_can_count(write, target, flags, section):
    write("a.bc", shell(1))
    lines = [f'.section .s{n},"{flags}"\n.byte 0' for n in range(66_000)]
    lines += [f'.section {section},"{flags}"', '.incbin "a.bc"', ""]
    source = "\n".join(lines).encode()
    run_tool("llvm-mc-22", f"-triple={target}", "-filetype=obj", "-o", "big.o", stdin=source)
    assert modules("big.o") == {"big.o": shell(1)}


def test_a_pe_image(write):
    write("a.bc", shell(1))
    source = b".text\n.globl start\nstart: ret\n"
    run_tool("llvm-mc-22", "-triple=x86_64-windows", "-filetype=obj", "-o", "a.obj", stdin=source)
    run_tool("lld-link-22", "a.obj", "/entry:start", "/subsystem:console", "/out:a.exe")
    run_tool("llvm-objcopy-22", "--add-section=.llvmbc=a.bc", "a.exe", "b.exe")
    assert outline(items("a.exe")) == [("a.exe", "object without bitcode")]
    assert modules("b.exe") == {"b.exe": shell(1)}


def test_an_archive_inside_a_gnu_thin_archive(write):
    run_tool("ar", "rcS", "inner.a", write("a.o", shell(1)), write("b.o", shell(2)))
    run_tool("ar", "rcST", "thin.a", "inner.a", write("c.o", shell(3)))
    expected = {"inner.a(a.o)": shell(1), "inner.a(b.o)": shell(2), "c.o": shell(3)}
    assert modules("thin.a") == expected


@pytest.mark.parametrize("layout", ["v7", "ustar", "oldgnu", "gnu", "posix"])
def test_what_gnu_tar_writes_even_if_joined(write, layout):
    name = write("MZ/" + ("" if layout == "v7" else "deep/" * 30) + "é.bc", shell(1))
    Path("link.bc").symlink_to("b.bc")
    first = run_tool("tar", f"--format={layout}", "-cf", "-", "MZ", "link.bc")
    second = run_tool("tar", f"--format={layout}", "-cf", "-", write("b.bc", shell(2)))
    assert modules(write("a.tar", first + second)) == {name: shell(1), "b.bc": shell(2)}
    assert outline(items("a.tar"))[1] == ("a.tar!link.bc", "link in an archive")


@pytest.mark.parametrize("layout", ["gnu", "posix"])
def test_a_sparse_member_is_refused_and_the_next_is_read(write, layout):
    with Path("holes").open("wb") as file:
        for step in range(30):
            file.seek(step << 16)
            file.write(b"data")
    flags = (f"--format={layout}", "--sparse", "--hole-detection=raw")
    run_tool("tar", *flags, "-cf", "a.tar", "holes", write("b.bc", shell(2)))
    found = outline(items("a.tar"))
    assert found[0] in [("a.tar!holes", "unsupported"), ("a.tar!holes", "unrelated file")]
    assert found[1:] == [("a.tar!b.bc", "module")]


def test_parquet_rows_carry_language_and_package(write):
    shard = write("train-0.parquet", parquet_of([shell(0), None, gzip.compress(shell(2)), b"x"]))
    first, null, third, junk = items(shard)
    assert replace(first, offset=None) == ModuleBytes(
        "train-0.parquet!row-0", "row-0", shell(0), "c", "package0"
    )
    assert third.data == shell(2)
    assert (null.code, junk.code) == ("not-bitcode", "not-bitcode")


@pytest.mark.usefixtures("write")
def test_other_parquet_is_unrelated():
    pq.write_table(pa.table({"content": ["text"]}), "text.parquet")
    assert outline(items("text.parquet")) == [("text.parquet", shards.NO_MODULES)]


def test_lookalikes_are_unrelated(write):
    write("in/A.class", b"\xca\xfe\xba\xbe\0\0\0\x34" + bytes(40))
    write("in/._a.bc", b"\0\5\x16\7" + bytes(40))
    write("in/._a.ll", b"\0\5\x16\7" + bytes(40))
    write("in/a.dia", b"DIAG" + shell(1)[4:])
    write("in/a.txt.gz", gzip.compress(b"text"))
    write("in/MZ.txt", b"MZ are two letters")
    write("in/empty", b"")
    assert [what for _, what in outline(items("in"))] == ["unrelated file"] * 7


@pytest.mark.parametrize("pack", [ar_of, tar_of, zip_of])
def test_member_names_are_told_apart_and_never_written(write, tmp_path, pack):
    names = ["a.o", "a.o", "a.o#2", "a.o", "j", "j!1", "../out.bc", "/abs.bc", "ü \\xff.bc"]
    contents = [shell(n) + (shell(99) if name == "j" else b"") for n, name in enumerate(names)]
    archive = write("in/pack", pack(zip(names, contents, strict=True)))
    found = items(archive)
    assert [item.key for item in found] == [
        *("a.o", "a.o#2", "a.o#2#2", "a.o#3", "j!1", "j!2", "j\\x211"),
        *("../out.bc", "/abs.bc", "ü \\x5cxff.bc"),
    ]
    assert [fetch(item.source, Limits()).data for item in found] == [item.data for item in found]
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["in", "pack"]


def test_every_module_can_be_fetched_again(samples, monkeypatch):
    folder, expected = samples
    monkeypatch.chdir(folder)
    found = {item.source: item.data for item in items(expected) if hasattr(item, "data")}
    monkeypatch.chdir("/")
    assert {item.source: item.data for item in fetch_all(found, Limits(), folder)} == found


def test_fetching_what_has_gone(write):
    write("a.tar", tar_of([("a.bc", shell(1)), ("b.bc", b"")]))
    for source, cause in [
        ("a.tar!c.bc", "no such module"),
        ("a.tar!b.bc", "it is empty"),
        ("b.tar!a.bc", "b.tar: No such file"),
    ]:
        with pytest.raises(SurveyError, match=cause):
            fetch(source, Limits())

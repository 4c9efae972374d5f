import gzip

import pytest

from support.sources import LIST, items, modules, outline, tar_of
from support.tools import assemble, compile_source, run_tool


@pytest.fixture(scope="module")
def text():
    bitcode = compile_source(LIST, "-g", "-O1")
    return "; naïve\n" + run_tool("llvm-dis-22", stdin=bitcode).decode()


def disassembled(bitcode):
    """Without the line that names the input."""
    lines = run_tool("llvm-dis-22", stdin=bitcode).splitlines()
    return [line for line in lines if not line.startswith(b"source_filename")]


def test_text_gives_the_module_that_llvm_as_does(write, text):
    (module,) = items(write("a.ll", text.encode()))
    assert (module.from_text, module.dropped_debug_info) == (True, None)
    assert disassembled(module.data) == disassembled(assemble(text))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_however_it_was_saved(write, text, encoding):
    saved = text.replace("\n", "\r\n").encode(encoding)
    assert modules(write("a.ll", saved)) == modules(write("b/a.ll", text.encode()))


def test_bytes_that_are_not_utf8_stay_as_they_are(write):
    (module,) = items(write("a.ll", b'@s = global [2 x i8] c"\xe9\xff"'))
    assert rb'@s = global [2 x i8] c"\E9\FF"' in disassembled(module.data)


def test_text_in_containers(write, text):
    packed = tar_of([("a.ll", text.encode()), ("b.ll.gz", gzip.compress(text.encode()))])
    first, second = modules(write("a.tgz", gzip.compress(packed))).values()
    assert first == second == items(write("c.LL", text.encode()))[0].data


def test_dropped_debug_info_is_noted(write, text):
    unversioned = text.replace("Debug Info Version", "Other")
    invalid = text.replace("tag: DW_TAG_member", "tag: DW_TAG_array_type")
    assert "invalid version" in items(write("a.ll", unversioned.encode()))[0].dropped_debug_info
    assert "invalid tag" in items(write("a.ll", invalid.encode()))[0].dropped_debug_info


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\n\ndefine oops", "line 3:8: error: expected type"),
        (b"@a = global i8 0\n\0@b = global i8 0\n", "NUL"),
        (b"", "empty"),
        (b"\xff\xfe@\0a", "truncated data"),
    ],
)
def test_bad_text_names_the_cause(write, data, cause):
    (failure,) = items(write("a.ll", data))
    assert failure.code == "invalid-text"
    assert cause in failure.message


def test_text_that_aborts_llvm_costs_only_itself(write, text):
    write("in/a.ll", (text + "define void @f() { %x = add i32 %x, 1  ret void }").encode())
    write("in/b.ll", text.encode())
    found = items("in")
    assert outline(found) == [("a.ll", "invalid-text"), ("b.ll", "module")]
    assert "LLVM stopped" in found[0].message


def test_text_that_asks_llvm_for_gigabytes(write):
    (failure,) = items(write("a.ll", b"@g = global <500000000 x i64> splat (i64 1)"))
    assert (failure.code, "limits.expansion_bytes" in failure.message) == ("over-limit", True)

"""Files with rewritten modules, judged by the tools that use them."""

import gzip
import re

import pytest

from bcsurvey.rewriting.containers.splicing import with_modules
from bcsurvey.rewriting.edits import add_text, name_global
from bcsurvey.rewriting.errors import RefusedError
from bcsurvey.sources.corpus import read_inputs
from bcsurvey.sources.items import ModuleBytes
from bcsurvey.sources.limits import Limits
from support.rewriting import listing, load, padded
from support.tools import assemble, compile_source, run_tool

FUNCTION = "int NAME(int *p) { return *p + 1; }"


def modules_of(path):
    return [item for item in read_inputs(path, Limits()) if isinstance(item, ModuleBytes)]


def rewritten(path, edit=padded):
    """A file beside it, in which each module has grown."""
    modules = modules_of(path)
    changes = [(module, edit(bytes(module.data))) for module in modules]
    result = path.with_name(f"new-{path.name}")
    result.write_bytes(with_modules(path.read_bytes(), changes, Limits()))
    for (_, written), module in zip(changes, modules_of(result), strict=True):
        assert listing(module.data) == listing(written)
    assert result.stat().st_size > path.stat().st_size
    return result


def compiled(folder, name, *flags):
    path = folder / f"{name}.o"
    source = FUNCTION.replace("NAME", name).encode()
    run_tool("clang-22", "-xc", "-O2", "-c", *flags, "-", "-o", path, stdin=source)
    return path


def test_a_wrapper(tmp_path):
    path = rewritten(compiled(tmp_path, "f", "-flto", "--target=arm64-apple-macosx14"))
    assert path.read_bytes().startswith(b"\xde\xc0\x17\x0b")
    assert path.stat().st_size % 16 == 0
    assert "@f(" in listing(path.read_bytes())


@pytest.mark.parametrize("flags", [(), ("-b",)])
def test_several_modules_that_get_new_names(tmp_path, flags):
    def named(bitcode):
        loaded = load(bitcode)
        name_global(loaded.edits, 0, add_text(loaded.batch, b"n" * len(bitcode)))
        return loaded.write(0)

    parts = [tmp_path / f"{index}.bc" for index in range(3)]
    for index, part in enumerate(parts):
        part.write_bytes(
            assemble(f"@0 = private global i8 1\n@{'g' * (9 * index + 1)} = global ptr @0")
        )
    run_tool("llvm-cat-22", *flags, *parts, "-o", tmp_path / "all.bc")
    path = rewritten(tmp_path / "all.bc", named)
    for index in range(3):
        text = listing(run_tool("llvm-modextract-22", f"-n={index}", path, "-o", "-"))
        assert re.search(f"@{'g' * (9 * index + 1)} = global ptr @n+\n", text)


def test_a_split_lto_unit(tmp_path):
    source = (
        "struct A { virtual int f(); }; int A::f() { return 0; } int main() { return A().f(); }"
    )
    flags = "-O2", "-flto=thin", "-fwhole-program-vtables", "-fvisibility=hidden"
    (tmp_path / "a.o").write_bytes(compile_source(source, *flags, language="c++"))
    assert len(modules_of(tmp_path / "a.o")) == 2
    run_tool(
        "clang++-22", *flags, "-fuse-ld=lld", rewritten(tmp_path / "a.o"), "-o", tmp_path / "a"
    )
    run_tool(str(tmp_path / "a"))


@pytest.mark.parametrize("target", ["x86_64-linux-gnu", "i686-linux-gnu", "powerpc64-linux-gnu"])
@pytest.mark.parametrize("flags", [("-fembed-bitcode=all",), ("-flto", "-ffat-lto-objects")])
def test_an_elf_object_keeps_all_else(tmp_path, target, flags):
    def described(path):
        options = "--disassemble", "--reloc", "--syms", "--dwarf=frames"
        return run_tool("llvm-objdump-22", *options, path).replace(b"new-", b"")

    path = compiled(tmp_path, "f", f"--target={target}", "-g", *flags)
    assert described(rewritten(path)) == described(path)


@pytest.mark.parametrize(
    ("form", "flags", "environment"),
    [
        ("gnu", (), {}),
        ("gnu", (), {"SYM64_THRESHOLD": "1"}),
        ("bsd", (), {}),
        ("darwin", ("--target=arm64-apple-macosx14",), {}),
        ("darwin", ("--target=arm64-apple-macosx14",), {"SYM64_THRESHOLD": "1"}),
        ("coff", ("--target=x86_64-windows-msvc",), {}),
    ],
)
def test_an_archive_keeps_a_valid_index(tmp_path, monkeypatch, form, flags, environment):
    def index(path):
        return run_tool("llvm-nm-22", "--print-armap", path).replace(b"new-", b"")

    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    members = [
        compiled(tmp_path, "first", "-flto", *flags),
        compiled(tmp_path, "native", *flags),
        compiled(tmp_path, "one_with_a_very_long_name", "-flto=thin", *flags),
    ]
    run_tool("llvm-ar-22", f"--format={form}", "rcs", tmp_path / "lib.a", *members)
    assert b"native in native.o" in index(tmp_path / "lib.a")
    assert index(rewritten(tmp_path / "lib.a")) == index(tmp_path / "lib.a")


def test_an_rlib_still_links_with_lto(tmp_path):
    (tmp_path / "part.rs").write_text("pub fn seven(n: &u8) -> u8 { *n + 4 }")
    (tmp_path / "main.rs").write_text('fn main() { print!("{}", part::seven(&3)) }')
    library = tmp_path / "libpart.rlib"
    run_tool("rustc", "--crate-type=rlib", "-g", tmp_path / "part.rs", "-o", library)
    changes = [(module, padded(bytes(module.data))) for module in modules_of(library)]
    assert changes
    library.write_bytes(with_modules(library.read_bytes(), changes, Limits()))
    program = tmp_path / "main"
    options = "--edition=2021", "-Clto", "--extern", f"part={library}"
    run_tool("rustc", *options, tmp_path / "main.rs", "-o", program)
    assert run_tool(str(program)) == b"7"


def test_what_cannot_be_written_back_is_refused(tmp_path):
    (tmp_path / "f.bc.gz").write_bytes(gzip.compress(compiled(tmp_path, "f", "-flto").read_bytes()))
    embedding = compiled(tmp_path, "g", "-fembed-bitcode=all", "-fPIC")
    run_tool("ld.lld-22", "-shared", embedding, "-o", tmp_path / "g.so")
    causes = {
        tmp_path / "f.bc.gz": "cannot be written back",
        compiled(
            tmp_path, "h", "-fembed-bitcode=all", "--target=arm64-apple-macosx14"
        ): "cannot be",
        tmp_path / "g.so": "linked program",
    }
    for path, cause in causes.items():
        with pytest.raises(RefusedError, match=cause):
            rewritten(path)

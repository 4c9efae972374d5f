"""Builds the reference corpus, about 1,250 real modules, from Debian 12 packages.

    python benchmarks/corpus.py DIR

It needs clang-14, clang-22 and llvm-22, and installs nothing. A part that is already there is kept.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

BEFORE_PASSES = ("-Xclang", "-disable-llvm-passes")
SIZE_AWARE = (*BEFORE_PASSES, "-Xclang", "-new-struct-path-tbaa")
STB = "c_lexer ds dxt image image_resize image_write rect_pack sprintf truetype"


def run(*command, cwd=None):
    subprocess.run(list(map(str, command)), cwd=cwd, check=True)


def unpacked(package, scratch):
    if not (scratch / package).exists():
        run("apt-get", "download", "-qq", package, cwd=scratch)
        run("dpkg", "-x", *scratch.glob(f"{package}_*.deb"), scratch / package)
    return scratch / package


def compile_all(commands, part):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        options = ("-w", "-O2", "-g", "-c", "-emit-llvm")
        list(pool.map(lambda command: run(*command, *options, cwd=part), commands))


def postgres(part, scratch):
    """The bitcode that PostgreSQL ships for its JIT: small modules with typed pointers."""
    (bitcode,) = unpacked("postgresql-15", scratch).glob("usr/lib/postgresql/*/lib/bitcode")
    shutil.copytree(bitcode, part, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.index.bc"))


def rust_libraries(part, scratch):
    for library in unpacked("libstd-rust-dev", scratch).rglob("*.rlib"):
        if not library.name.startswith("libcompiler_builtins"):
            shutil.copy(library, part)


def rust_modules(part, _scratch):
    """The same modules as bare files, taken out by LLVM's tools and not by ours."""
    for library in (part.parent / "rust-rlib").iterdir():
        run("llvm-ar-22", "x", library, cwd=part)
    for member in list(part.iterdir()):
        if member.name.endswith(".rcgu.o"):
            section = f"--dump-section=.llvmbc={member.name.removesuffix('.rcgu.o')}.bc"
            subprocess.run(["llvm-objcopy-22", section, member], cwd=part, capture_output=True)
        member.unlink()


def googletest(flags, part, scratch):
    root = unpacked("googletest", scratch) / "usr/src/googletest"
    includes = [
        f"-I{root / name / sub}" for name in ("googletest", "googlemock") for sub in ("", "include")
    ]
    sources = [*root.glob("google*/src/*.cc"), *root.glob("*/samples/sample[1-8]_unittest.cc")]
    wanted = [source for source in sources if not source.stem.endswith("-all")]
    compile_all(
        [("clang++-22", "-std=c++17", *flags, *includes, source) for source in wanted], part
    )


def stb(compiler, flags, part, scratch):
    headers = unpacked("libstb-dev", scratch) / "usr/include/stb"
    command = (compiler, *flags, "-x", "c", "-include", "string.h")
    compile_all(
        [
            (*command, f"-DSTB_{name.upper()}_IMPLEMENTATION", headers / f"stb_{name}.h")
            for name in STB.split()
        ],
        part,
    )


PARTS = {
    "postgres": postgres,
    "rust-rlib": rust_libraries,
    "rust": rust_modules,
    "cxx": partial(googletest, BEFORE_PASSES),
    "cxx-newtbaa": partial(googletest, SIZE_AWARE),
    "cxx-opt": partial(googletest, ()),
    "c": partial(stb, "clang-22", BEFORE_PASSES),
    "c-newtbaa": partial(stb, "clang-22", SIZE_AWARE),
    "c-clang14": partial(stb, "clang-14", ()),
}


def main(corpus):
    with tempfile.TemporaryDirectory() as scratch:
        for name, build in PARTS.items():
            if not (corpus / name).exists():
                print(f"building {name}", file=sys.stderr)
                unfinished = corpus / f".{name}"
                shutil.rmtree(unfinished, ignore_errors=True)
                unfinished.mkdir(parents=True)
                build(unfinished, Path(scratch))
                unfinished.rename(corpus / name)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())

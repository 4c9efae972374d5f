"""Builds real code under sanitisers, strict FP, CFI and the like, out of Debian 12 packages.

    python benchmarks/flags_corpus.py DIR

It needs clang 19 and 22, their libclang-rt-dev, and dpkg-dev. It writes
`DIR/<release>/<variant>/*.bc`, of which MLIR 19 can read only `DIR/19`. Files already there stay.
"""

import itertools
import sys
import tempfile
from pathlib import Path

from other_corpus import run, source_options

# The sources of each package, and the flags that they need.
PROJECTS = {
    "libuv1": (
        "src/*.c src/unix/[clst][!ruy]*.c src/unix/pipe.c",
        "-Iinclude -Isrc -D_GNU_SOURCE",
    ),
    "libvorbis": ("lib/[cefilmrsw]*.c lib/block.c", "-Iinclude -Ilib -I../libogg/usr/include"),
    "libdeflate": ("lib/*.c lib/x86/*.c", "-I."),
    "lz4": ("lib/lz4f*.c lib/xxhash.c programs/[bd]*.c programs/lz4cli.c", "-Ilib"),
    "leveldb": (
        "util/[abfhls]*[!t].cc table/*[!t].cc db/[flmw]*[!t].cc",
        "-I. -Iinclude -DLEVELDB_PLATFORM_POSIX",
    ),
    "re2": ("re2/[bdmnost]*.cc re2/re2.cc re2/parse.cc", "-I."),
    "yaml-cpp": ("src/[b-o]*.cpp", "-Iinclude -std=c++20"),
    "pugixml": ("src/*.cpp", ""),
    "brotli": ("c/common/[cpt]*.c c/dec/*.c c/enc/[cdfhlmsu]*.c", "-Ic/include"),
    "muparser": ("src/*.cpp", "-Iinclude"),
    "ninja-build": ("src/[c-g]*[!2th].cc", ""),
    "libjsoncpp": ("src/lib_json/*.cpp", "-Iinclude"),
}
_LTO = "-flto -fvisibility=hidden -fno-sanitize-ignorelist"
VARIANTS = {
    "address": "-O1 -g -fsanitize=address",
    "hwaddress": "-O1 -fsanitize=hwaddress",
    "memory": "-O1 -fsanitize=memory",
    "thread": "-O1 -g -fsanitize=thread",
    "undefined": "-O1 -fsanitize=undefined",
    "safe-stack": "-O2 -fsanitize=safe-stack -fstack-protector-all -fcf-protection",
    "fuzzer": "-O1 -fsanitize=fuzzer-no-link",
    "kcfi": "-O2 -fsanitize=kcfi",
    "cfi": f"-O1 -fsanitize=cfi {_LTO}",
    "vtables": f"-O2 -fwhole-program-vtables {_LTO}",
    "strict-fp": "-O1 -ffp-model=strict",
    "rounding": "-O0 -g -frounding-math",
    "fast-math": "-O3 -ffast-math -march=skylake-avx512",
    "profile": "-O1 -fprofile-instr-generate -fcoverage-mapping",
    "gcov": "-O0 -g --coverage",
    "probes": "-O2 -g -fpseudo-probe-for-profiling",
    "fortify": "-O2 -g -gdwarf-4 -D_FORTIFY_SOURCE=3 -fPIC -fexceptions",
    "before-passes": "-O2 -Xclang -disable-llvm-passes -fstrict-vtable-pointers",
    "line-tables": "-Os -gline-tables-only -ftrivial-auto-var-init=pattern -ftrapv",
}
RELEASES = (19, 22, 19)
BUILDS_OF_C, BUILDS_OF_CXX = 6, 3


def fetch(scratch):
    options = source_options(scratch)
    run("apt-get", "download", "libogg-dev", cwd=scratch)
    run("dpkg", "-x", next(scratch.glob("*.deb")), "libogg", cwd=scratch)
    for name in PROJECTS:
        run("apt-get", *options, "source", name, cwd=scratch)
        next(path for path in scratch.glob(f"{name}-*") if path.is_dir()).rename(scratch / name)


def build(sources, corpus):
    turns = zip(itertools.cycle(RELEASES), itertools.cycle(VARIANTS))
    for name, (patterns, own_flags) in PROJECTS.items():
        tree = sources / name
        for file in sorted(file for pattern in patterns.split() for file in tree.glob(pattern)):
            builds = BUILDS_OF_C if file.suffix == ".c" else BUILDS_OF_CXX
            for release, variant in itertools.islice(turns, builds):
                relative = file.relative_to(tree)
                target = corpus / str(release) / variant / f"{name}-{'-'.join(relative.parts)}.bc"
                target.parent.mkdir(parents=True, exist_ok=True)
                flags = f"-w -c -emit-llvm {VARIANTS[variant]} {own_flags}".split()
                if not target.exists():
                    run(f"clang-{release}", *flags, relative, "-o", target, cwd=tree)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        fetch(Path(folder))
        build(Path(folder), Path(sys.argv[1]).resolve())

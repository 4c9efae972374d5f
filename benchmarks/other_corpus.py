"""Builds bitcode from projects that are not in the reference corpus, out of Debian 12 packages.

    python benchmarks/other_corpus.py DIR

It needs clang 14, 19 and 22, llvm-22, flang-22, rustc and dpkg-dev, and installs nothing. It writes
`DIR/<project>/<variant>/*.bc` and `DIR/<project>/linked.bc`. A project already there is kept.
"""

import itertools
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple


class Project(NamedTuple):
    compiler: str
    sources: str  # Patterns within the source package.
    flags: str = ""


SOURCE_PACKAGES = {
    "lua5.4": Project("clang-22", "src/*.c", "-DLUA_USE_LINUX"),
    "zlib": Project("clang-22", "*.c", "-DHAVE_UNISTD_H"),
    "lz4": Project("clang-22", "lib/*.c programs/*.c", "-Ilib"),
    "libyaml": Project(
        "clang-22",
        "src/*.c tests/run-*.c",
        '-Iinclude -DYAML_VERSION_STRING="0" -DYAML_VERSION_MAJOR=0 -DYAML_VERSION_MINOR=0'
        " -DYAML_VERSION_PATCH=0",
    ),
    "minpack": Project("flang-22", "*.f"),
    "lbfgsb": Project("flang-22", "*.f *.f90"),
    "tinyxml2": Project("clang++-22", "*.cpp"),
    "libjsoncpp": Project("clang++-22", "src/lib_json/*.cpp", "-Iinclude"),
    "leveldb": Project(
        "clang++-22",
        "table/*[!t].cc db/[dlmvw]*[!t].cc",
        "-I. -Iinclude -DLEVELDB_PLATFORM_POSIX",
    ),
    "re2": Project("clang++-22", "re2/*.cc", "-I."),
    "yaml-cpp": Project("clang++-22", "src/[b-p]*.cpp", "-Iinclude"),
    "bzip2": Project("clang-22", "[bch]*.c decompress.c"),
    "giflib": Project("clang-22", "*.c"),
    "double-conversion": Project("clang++-22", "double-conversion/*.cc"),
    "libebml": Project(
        "clang++-22", "src/Ebml[B-M]*.cpp src/*IOCallback.cpp", "-I. -DEBML_DLL_API="
    ),
    "pugixml": Project("clang++-22", "src/*.cpp"),
    "lapack": Project("flang-22", "BLAS/SRC/d[g-s]*.f"),
    "brotli": Project("clang-19", "c/*/*.c", "-Ic/include"),
    "libzstd": Project("clang-14", "lib/compress/zstd_[cdl]*.c lib/dictBuilder/*.c"),
    "fmtlib": Project("clang++-22", "src/format.cc src/os.cc", "-Iinclude"),
    "muparser": Project("clang++-19", "src/*.cpp", "-Iinclude"),
    "ninja-build": Project("clang++-22", "src/[c-g]*[!2th].cc"),
}
CRATES = (
    *("base64", "httparse", "semver", "ryu", "unicode-segmentation", "regex-syntax"),
    *("humantime", "data-encoding", "termcolor", "glob"),
)
SHAPES = {f"clique{size}": (size, size) for size in (11, 13, 14, 15, 16)}
SHAPES |= {f"ladder{size}": (size, 2) for size in (20, 22, 24, 26)}
WIDTHS = (100, 200, 400, 600)

# Files take these in turn, so that the corpus is varied and stays quick to build.
VARIANTS = {"O2-g": "-O2 -g", "O0-g": "-O0 -g", "O2": "-O2", "O1-g": "-O1 -g", "O0": "-O0"}
RUST_VARIANTS = {"O0-g": "-g", "O2-g": "-O -g", "O2": "-O"}


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))}\n{done.stderr}")
    return done.stdout


def source_options(scratch):
    """Options that let apt fetch source packages, leaving the system's own lists alone."""
    line = "deb-src $(REPO_URI) $(RELEASE) main"
    archives = run("apt-get", "indextargets", "--format", line, "Label: Debian", cwd=scratch)
    (scratch / "sources.list").write_text("\n".join(set(archives.splitlines())))
    (scratch / "lists/partial").mkdir(parents=True)
    options = [
        f"-oDir::Etc::SourceList={scratch}/sources.list",
        "-oDir::Etc::SourceParts=/dev/null",
        f"-oDir::State::Lists={scratch}/lists",
        f"-oDir::Cache={scratch}",
        "-oDPkg::Source-Options=--no-check --skip-patches -x",  # Some need Debian's own build.
    ]
    run("apt-get", *options, "update", cwd=scratch)
    return options


def build_project(name, work, output, apt_options):
    project = SOURCE_PACKAGES[name]
    run("apt-get", *apt_options, "source", name, cwd=work)
    (tree,) = (path for path in work.iterdir() if path.is_dir())
    if name == "libebml":
        (tree / "ebml_export.h").touch()  # Its build writes this, to define EBML_DLL_API.
    files = sorted(file for pattern in project.sources.split() for file in tree.glob(pattern))
    for file, variant in zip(files, itertools.cycle(VARIANTS)):
        (output / variant).mkdir(parents=True, exist_ok=True)
        flags = f"-w -c -emit-llvm {VARIANTS[variant]} {project.flags}".split()
        target = output / variant / f"{file.name}.bc"
        run(project.compiler, *flags, file.relative_to(tree), "-o", target, cwd=tree)


def build_crate(name, work, output):
    run("apt-get", "download", f"librust-{name}-dev", cwd=work)
    run("dpkg", "-x", next(work.glob("*.deb")), work, cwd=work)
    (crate,) = work.glob("usr/share/cargo/registry/*")
    edition = "2018" if "edition" in (crate / "Cargo.toml").read_text() else "2015"
    common = f"--crate-type=lib --crate-name={name.replace('-', '_')} --edition={edition}"
    common += ' --cfg=feature="std" --cfg=feature="alloc" --cap-lints=allow'
    common += " --emit=llvm-bc -Ccodegen-units=4"
    for variant, flags in RUST_VARIANTS.items():
        arguments = f"{common} {flags}".split()
        run("rustc", *arguments, "--out-dir", output / variant, "src/lib.rs", cwd=crate)


def build_shapes(work, output):
    """Modules whose cost grows faster than their size."""
    output.mkdir()
    sources = {name: linked_structs(*shape) for name, shape in SHAPES.items()}
    sources |= {f"wide{count}": functions_and_variables(count) for count in WIDTHS}
    for name, source in sources.items():
        (work / f"{name}.c").write_text(source)
        run("clang-22", "-g", "-c", "-emit-llvm", f"{name}.c", f"-o{output / name}.bc", cwd=work)


def linked_structs(size, reach):
    """Structs that point at their neighbours, which MLIR's import copies many times over."""
    source = "".join(f"struct s{i};" for i in range(size))
    for i in range(size):
        others = [j for j in range(size) if 0 < abs(i - j) <= reach]
        source += f"struct s{i} {{ {''.join(f'struct s{j} *p{j};' for j in others)} }};\n"
    return source + "struct s0 root;\n"


def functions_and_variables(count):
    """llc lowers every variable anew in each function."""
    variables = "".join(f"int v{i} = {i};\n" for i in range(count // 2))
    functions = (f"int f{i}(int x) {{ return x * v{i // 2} + {i}; }}\n" for i in range(count))
    return variables + "".join(functions)


def link(project):
    """Adds one large module, as link-time optimisation makes them."""
    first, *others = sorted(project.glob("O0-g/*.bc" if project.name in CRATES else "*/*.bc"))
    overrides = [f"--override={module}" for module in others]
    if others:
        run("llvm-link-22", first, *overrides, "-o", "linked.bc", cwd=project)


def main(corpus):
    corpus.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        apt_options = source_options(scratch)
        for name in (*SOURCE_PACKAGES, *CRATES, "shapes"):
            if (corpus / name).exists():
                continue
            print("building", name, file=sys.stderr)
            work, output = scratch / name, scratch / f"{name}.built"
            work.mkdir()
            if name == "shapes":
                build_shapes(work, output)
            elif name in CRATES:
                build_crate(name, work, output)
            else:
                build_project(name, work, output, apt_options)
            shutil.move(output, corpus / name)
            if name != "shapes":
                link(corpus / name)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())

"""Checks the writer and `fix` against LLVM's own tools.

    python benchmarks/fix_accuracy.py writer FOLDER...
    python benchmarks/fix_accuracy.py mlir-22|mlir-19 FOLDER...
    python benchmarks/fix_accuracy.py link EXPAT

A FOLDER holds `.bc` files. EXPAT is the folder `expat` in what `apt-get source expat` unpacks.
"""

import itertools
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import bcsurvey
from bcsurvey.rewriting.errors import RefusedError
from speed import COMMAND, modules_of
from support.rewriting import listing, load, padded, through_mlir
from support.tools import run_tool

EXPAT_LIBRARY = "lib/xmlparse lib/xmlrole lib/xmltok"
EXPAT_TESTS = "tests/runtests tests/chardata tests/structdata tests/memcheck tests/minicheck"
EXPAT_CONFIG = "XML_DTD=1 XML_GE=1 XML_NS=1 XML_DEV_URANDOM=1 XML_CONTEXT_BYTES=1024 BYTEORDER=1234"


def writer(folder, _scratch):
    """With no edit, and then with unused metadata and constants that move every id."""
    tally = Counter()
    for seed, module in enumerate(modules_of(folder)):
        if not (loaded := load(module)).modules:
            continue
        tally["byte for byte" if loaded.write(0) == module else "CHANGED"] += 1
        if subprocess.run(["llvm-dis-22", "-o", "-"], input=module, capture_output=True).returncode:
            tally["refused by LLVM"] += 1
            continue
        try:
            is_same = listing(padded(module, seed)) == listing(module)
            tally["same text after moving" if is_same else "OTHER TEXT"] += 1
        except RefusedError as error:
            tally[f"refused: {error}"] += 1
    return dict(tally)


def mlir(profile, folder, scratch):
    tally = Counter()
    for result in bcsurvey.fix(folder, scratch, goal=f"mlir-{profile}", workers=1):
        tally[result.status] += 1
        if result.output:
            tally["passed before"] += bool(through_mlir(Path(result.source).read_bytes(), profile))
            exported = through_mlir(result.output.read_bytes(), profile)
            tally["pass"] += bool(exported)
            tally["members exported"] += (exported or "").count("DW_TAG_member")
    return dict(tally)


def link(expat, scratch):
    """Its files are built by clang 19 and 22 in turn. One test fails however it is built."""
    macros = (f"#define {each.replace('=', ' ')}\n" for each in EXPAT_CONFIG.split())
    (scratch / "expat_config.h").write_text("".join(macros))
    flags = "-w", f"-I{scratch}", f"-I{expat}/lib"
    library = [expat / f"{name}.c" for name in EXPAT_LIBRARY.split()]
    sources = library + [expat / f"{name}.c" for name in EXPAT_TESTS.split()]
    outcomes = [f"\n  unoptimised: {tested(scratch, *flags, *sources)}"]
    for lto in ("-flto=thin", "-flto=full"):
        before, after = scratch / f"before{lto}", scratch / f"after{lto}"
        before.mkdir()
        objects = [before / f"{source.stem}.o" for source in sources]
        for source, path, version in zip(sources, objects, itertools.cycle((19, 22))):
            run_tool(f"clang-{version}", "-O2", lto, *flags, "-c", source, "-o", path)
        run_tool("llvm-ar-22", "rcs", before / "libexpat.a", *objects[: len(library)])
        inputs = [*objects[len(library) :], before / "libexpat.a"]
        statuses = Counter(each.status for each in bcsurvey.fix(inputs, after, goal="link"))
        outputs = [after / path.name for path in inputs]
        checks = checked(inputs, f"{before}-run"), checked(outputs, f"{after}-run")
        result = tested(scratch, "-O2", lto, "-fuse-ld=lld", *outputs)
        outcomes.append(f"{lto}: {dict(statuses)}; `check` exits {checks}; {result}")
    return "\n  ".join(outcomes)


def tested(scratch, *arguments):
    run_tool("clang-22", *arguments, "-o", scratch / "tests")
    printed = subprocess.run([scratch / "tests"], capture_output=True, text=True).stdout
    return re.findall(r"FAIL: \w+|Checks.*", printed)


def checked(files, run):
    bcsurvey.scan(files, run, only="linking")
    return subprocess.run([*COMMAND, "check", run], capture_output=True).returncode


if __name__ == "__main__":
    check = {
        "writer": writer,
        "mlir-22": lambda *paths: mlir(22, *paths),
        "mlir-19": lambda *paths: mlir(19, *paths),
        "link": link,
    }[sys.argv[1]]
    for argument in sys.argv[2:]:
        with tempfile.TemporaryDirectory() as temporary:
            print(argument, check(Path(argument), Path(temporary)), flush=True)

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
    """Its files are built by clang 19 and 22 in turn."""
    (scratch / "expat_config.h").write_text(
        "".join(f"#define {each.replace('=', ' ')}\n" for each in EXPAT_CONFIG.split())
    )
    outcomes = {}
    for lto in ("thin", "full"):
        (before := scratch / lto).mkdir()
        library = EXPAT_LIBRARY.split()
        sources = [*library, *EXPAT_TESTS.split()]
        for source, version in zip(sources, itertools.cycle((19, 22))):
            flags = "-O2", f"-flto={lto}", "-w", f"-I{scratch}", f"-I{expat}/lib", "-c"
            run_tool(
                f"clang-{version}",
                *flags,
                expat / f"{source}.c",
                "-o",
                before / f"{Path(source).name}.o",
            )
        members = [before / f"{Path(source).name}.o" for source in library]
        run_tool("llvm-ar-22", "rcs", before / "libexpat.a", *members)
        for member in members:
            member.unlink()
        after = scratch / f"{lto}-fixed"
        statuses = Counter(each.status for each in bcsurvey.fix(before, after, goal="link"))
        files = sorted(after.iterdir(), key=lambda path: path.suffix == ".a")
        run_tool("clang-22", "-O2", f"-flto={lto}", "-fuse-ld=lld", *files, "-o", scratch / "tests")
        checks = [
            subprocess.run([*COMMAND, "check", run.location], capture_output=True).returncode
            for run in (
                bcsurvey.scan(each, f"{each}-run", only="linking") for each in (before, after)
            )
        ]
        summary = re.search(r"Checks.*", run_tool(scratch / "tests").decode())[0]
        outcomes[lto] = f"{dict(statuses)}; check exits {checks}; {summary}"
    return outcomes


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

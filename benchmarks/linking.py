"""Compares the link checks with GCC's, on Debian source packages built with both compilers.

    python benchmarks/linking.py FOLDER [PACKAGE...] [--time]

Trees that are not yet in FOLDER are fetched with `apt-get source` and built, which takes minutes.
For each package this prints how the inferred programs differ from the real link lines, how the
findings differ from GCC's warnings, and the CPU time against GCC's whole-program analysis (WPA).
"""

import argparse
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import polars as pl

import bcsurvey

RECIPES = {
    "ipmiutil": "./configure --disable-lanplus && make -C util",
    "lrzsz": 'CC="$CC -std=gnu89" ./configure --disable-nls && make -C lib && make -C src',
    "cflow": "./configure --disable-nls && make -C gnu && make -C src",
    "figlet": 'make CC="$CC" LD="$CC" figlet chkfont',
    "mtools": "./configure --disable-floppyd && make mtools mkmanifest",
    "picosat": './configure.sh && make CC="$CC"',
    "minisat2": 'make CXX="$CXX -std=gnu++98" build/release/bin/minisat'
    " build/release/bin/minisat_core build/profile/bin/minisat",
    "muscle3": 'make GPP="$CXX -std=gnu++98"',
    "ragel": "CXXFLAGS=-std=gnu++98 ./configure && make -C ragel",
    "postgresql-15": "./configure --without-readline --without-zlib"
    " && NO_CODE=1 make -C src/backend generated-headers all",
}
COMPILERS = {"clang": ("clang-22", "clang++-22"), "gcc": ("gcc", "g++")}
WRAPPER = Path(__file__).resolve().with_name("linking_cc.sh")
WARNING = re.compile(
    r"warning: .*?[\u2018'](?:struct |class |enum )?(.+?)[\u2019'].*\[-W(?:odr|lto-type-mismatch)"
)
ROUNDS = 5
GCC_TICK = 0.01


def build(package, compiler, tree):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["apt-get", "source", "-qq", package], cwd=folder, check=True)
        shutil.move(next(path for path in Path(folder).iterdir() if path.is_dir()), tree)
    (tree / ".links").mkdir()
    c, cxx = (f"{WRAPPER} {name}" for name in COMPILERS[compiler])
    environment = os.environ | {"CC": c, "CXX": cxx, "LINK_LOGS": str(tree / ".links")}
    with (tree / ".log").open("w") as log:
        options = {"cwd": tree, "env": environment, "stdout": log, "stderr": log}
        subprocess.run(["bash", "-c", RECIPES[package]], check=True, **options)


def inputs_of(log):
    """What lld took into a link, each as a `source`."""
    folder = log.with_suffix(".command").read_text().splitlines()[0]
    inputs = (re.sub(r"\((.*)\)$", r"!\1", line) for line in log.read_text().splitlines())
    return [os.path.normpath(os.path.join(folder, each)) for each in inputs]


def real_links(tree, counted):
    for log in sorted((tree / ".links").glob("*.inputs")):
        yield log.stem, {counted[source] for source in inputs_of(log) if source in counted}


def compare_programs(tree, run):
    modules = (
        run.table("modules")
        .with_columns(counted=pl.coalesce("duplicate_of", "module_id"))
        .collect()
    )
    names = dict(modules.select("module_id", "key").rows())
    rows = run.table("programs").filter(kind="program").collect()
    inferred = {
        part.filter(reason="main")["module_id"][0]: set(part["module_id"])
        for part in rows.partition_by("program")
    }
    links = exact = 0
    for name, real in real_links(tree, dict(modules.select("source", "counted").rows())):
        for main in real & inferred.keys():
            links += 1
            exact += real == inferred[main]
            for word, ids in (("lacks", real - inferred[main]), ("adds", inferred[main] - real)):
                if ids:
                    print(f"  {name} {word} {' '.join(sorted(names[each] for each in ids))}")
    print(f"  programs: {exact} of {links} equal their link lines; {len(inferred)} inferred")


def compare_findings(gcc_tree, run):
    logs = "".join(log.read_text() for log in (gcc_tree / ".links").glob("*.warnings"))
    warned = set(WARNING.findall(logs))
    rows = run.table("findings").filter(pl.col("code").str.starts_with("link-")).collect()
    found = set(rows.filter(pl.col("severity") != "note")["subject"])
    print(f"  GCC warns of {len(warned)} names, of which {len(warned & found)} are found")
    for name in sorted(warned - found):
        print(f"  only GCC: {name}")
    for row in (
        rows.filter(~pl.col("subject").is_in(warned & found))
        .unique("subject")
        .sort("subject")
        .to_dicts()
    ):
        print(f"  only here: {row['severity']}: {row['message']}")


def wpa_seconds(log):
    """By GCC's own timer. The link is stopped at the stage that follows."""
    folder, *command = log.with_suffix(".command").read_text().splitlines()
    with tempfile.TemporaryDirectory() as scratch:
        command[command.index("-o") + 1] = f"{scratch}/out"
        command.append("-ftime-report")
        options = {"cwd": folder, "env": os.environ | {"TMPDIR": scratch}, "text": True}
        with subprocess.Popen(command, stderr=subprocess.PIPE, process_group=0, **options) as link:
            total = next(line for line in link.stderr if line.startswith(" TOTAL"))
            os.killpg(link.pid, signal.SIGKILL)
    return sum(map(float, total.split()[2:4]))


def scan_seconds(inputs):
    """The least CPU time of some fresh scans in this process, which has already started."""
    times = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as folder:
            start = time.process_time()
            bcsurvey.scan(inputs, f"{folder}/run", only=["linking"], workers=1)
            times.append(time.process_time() - start)
    return min(times)


def compare_times(trees):
    """Both get the inputs of the package's largest link."""
    log = max((trees["clang"] / ".links").glob("*.inputs"), key=lambda path: path.stat().st_size)
    files = {Path(source.partition("!")[0]) for source in inputs_of(log)}
    files = sorted(path for path in files if path.is_relative_to(trees["clang"]))
    smallest = min(files, key=lambda path: path.stat().st_size)
    whole, start_up = scan_seconds(files), scan_seconds(smallest)
    wpa = min(wpa_seconds(trees["gcc"] / ".links" / log.name) for _ in range(2))
    print(f"  scan {whole:.3f} s, of which start-up {start_up:.3f} s; GCC's WPA {wpa:.2f} s")
    print(f"  ratio without start-up: {(whole - start_up) / max(wpa, GCC_TICK):.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("packages", nargs="*", default=list(RECIPES))
    parser.add_argument("--time", action="store_true", help="also compare the times")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for package in options.packages:
        trees = {name: options.folder.resolve() / f"{package}-{name}" for name in COMPILERS}
        for compiler, tree in trees.items():
            if not tree.exists():
                build(package, compiler, tree)
        with tempfile.TemporaryDirectory() as folder:
            run = bcsurvey.scan(trees["clang"], f"{folder}/run", only=["linking"], workers=1)
            assert not run.manifest.failed_steps
            megabytes = run.manifest.bitcode_bytes / 1e6
            print(f"{package}: {run.manifest.modules} modules, {megabytes:.1f} MB")
            compare_programs(trees["clang"], run)
            compare_findings(trees["gcc"], run)
        if options.time:
            compare_times(trees)


if __name__ == "__main__":
    main()

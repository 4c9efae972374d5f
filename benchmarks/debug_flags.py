"""Measures the advice of `bcsurvey report RUN debug-size`: what each compiler option saves.

    python benchmarks/debug_flags.py DIR

It needs Debian's googletest, clang-14, clang-22 and rustc. What is already in DIR is kept.
"""

import subprocess
import sys
from pathlib import Path

import bcsurvey
from bcsurvey.analyses.debug_size.advice import ADVICE

GOOGLETEST = Path("/usr/src/googletest")
SOURCES = (
    "googletest/src/gtest-filepath.cc",
    "googletest/src/gtest-port.cc",
    "googletest/src/gtest-printers.cc",
    "googletest/samples/sample6_unittest.cc",
    "googlemock/src/gmock-matchers.cc",
    "googlemock/src/gmock-internal-utils.cc",
)
RUST_PROGRAM = """
use std::{collections::*, io::*};
fn main() {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for line in stdin().lock().lines() {
        for word in line.unwrap().split_whitespace() {
            *counts.entry(word.to_lowercase()).or_default() += 1;
        }
    }
    let ranked: BTreeSet<_> = counts.into_iter().map(|(word, count)| (count, word)).collect();
    println!("{:?}", ranked.iter().rev().take(10).collect::<Vec<_>>());
}
"""


def build(compiler, options, folder):
    if compiler == "rustc":
        command = [compiler, "--edition=2021", "-O", "--emit=llvm-bc", *options.split(), "-"]
        subprocess.run(command, input=RUST_PROGRAM.encode(), cwd=folder, check=True)
        return
    includes = [f"-I{path}" for path in (*GOOGLETEST.glob("g*"), *GOOGLETEST.glob("g*/include"))]
    command = [compiler, "-std=c++17", "-w", "-O2", "-c", "-emit-llvm", *options.split(), *includes]
    subprocess.run([*command, *(GOOGLETEST / name for name in SOURCES)], cwd=folder, check=True)


def built(compiler, options, root):
    folder = root / f"{compiler} {options}".replace(" ", "_")
    if not folder.exists():
        (unfinished := root / f".{folder.name}").mkdir(parents=True, exist_ok=True)
        build(compiler, options, unfinished)
        unfinished.rename(folder)
    return folder


def debug_bytes(folder):
    run = bcsurvey.scan(folder, f"{folder}.run", only="debug-size", workers=1)
    return run.table("debug_size").select("debug_bytes").sum().collect().item()


def main(root):
    for advice in ADVICE:
        choices = (advice.before, f"{advice.before} {advice.option}")
        before, after = (debug_bytes(built(advice.compiler, each, root)) for each in choices)
        saving = f"{1 - after / before:.0%} saved; the report says {advice.saving:.0%}"
        print(f"{advice.option}: from {before:,} to {after:,} bytes, {saving}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())

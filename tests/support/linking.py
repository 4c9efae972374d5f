"""Builds small trees of objects, and scans them for link faults."""

import subprocess

import polars as pl

import bcsurvey
from support.tools import assemble, run_tool, tool

_HEADER = """
target datalayout = "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"
"""


def build(folder, sources, *flags, version=22):
    """Compiles each source, by its name's suffix, to an object beside it."""
    objects = []
    for name, text in sources.items():
        source = folder / name
        source.parent.mkdir(parents=True, exist_ok=True)
        source.write_text(text)
        target = source.with_suffix(".o")
        if source.suffix == ".ll":
            source.unlink()
            target.write_bytes(assemble(text if "target triple" in text else _HEADER + text))
        elif source.suffix != ".h":
            run_tool(f"clang-{version}", "-w", "-flto", *flags, "-c", source, "-o", target)
        objects += [target] * (source.suffix != ".h")
    return objects


def module(defines="", needs="", weak=""):
    """The IR of a module with these symbols."""
    return "".join(
        [
            *(f"define void @{name}() {{ ret void }}\n" for name in defines.split()),
            *(f"define weak void @{name}() {{ ret void }}\n" for name in weak.split()),
            *(f"declare void @{name}()\n" for name in needs.split()),
        ]
    )


def scan(folder, **options):
    inputs = sorted(path for path in folder.rglob("*") if path.suffix in (".o", ".a"))
    out = folder.with_name(f"{folder.name}-run")
    run = bcsurvey.scan(inputs, out, only=["linking"], workers=1, **options)
    assert not run.manifest.failed_steps
    return run


def findings(run):
    """Those of the `linking` analysis, with their module's `key`."""
    rows = run.table("findings").filter(
        pl.col("code").str.contains("^link-(type|odr|flag|data|call)")
    )
    keys = run.table("modules").select("module_id", "key")
    return rows.join(keys, on="module_id").sort("subject", "key").collect().to_dicts()


def links(run, kind="program"):
    """Each link's keys, sorted, with `?` after those that are assumed."""
    rows = run.table("programs").filter(kind=kind).join(run.table("modules"), on="module_id")
    keys = pl.when("assumed").then(pl.format("{}?", "key")).otherwise("key").sort().str.join(" ")
    return sorted(rows.group_by("program").agg(keys=keys).collect()["keys"])


def link(objects, *flags):
    """The finished process of lld's link."""
    tool("ld.lld-22")
    command = [
        tool("clang++-22"),
        "-flto",
        "-fuse-ld=lld",
        *flags,
        *objects,
        "-o",
        objects[0].with_name("a.out"),
    ]
    return subprocess.run(command, capture_output=True, text=True)


def output(objects):
    """What the linked program prints."""
    done = link(objects, "-O2")
    assert done.returncode == 0, done.stderr
    return subprocess.run(
        objects[0].with_name("a.out"), capture_output=True, text=True
    ).stdout.strip()

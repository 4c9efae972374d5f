"""Oracles for TBAA that share no code with the product: they read LLVM's text and ask `opt`."""

import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import polars as pl

from support.surveys import tables_of
from support.tools import run_tool, tool

CASES = Path(__file__).parents[1] / "cases" / "tbaa"
SIZE_AWARE = ("-Xclang", "-new-struct-path-tbaa")
FRONT_END_ONLY = ("-O1", "-Xclang", "-disable-llvm-passes")

_DEFINITION = re.compile(r"^(!\d+) = ((?:distinct )?!\{(.*)\})$", re.M)
_OPERAND = re.compile(r'!"[^"]*"|[^, ][^,]*')


class Text:
    """The tuples and tags of a module, as LLVM prints it."""

    def __init__(self, bitcode):
        self.text = run_tool("llvm-dis-22", "-o", "-", stdin=bitcode).decode()
        found = _DEFINITION.findall(self.text)
        self.bodies = {name: body for name, body, _ in found}
        self.nodes = {name: _OPERAND.findall(operands) for name, _, operands in found}
        self.tags = re.findall(r"^ .*, !tbaa (!\d+)", self.text, re.M)
        self.access_tags = re.findall(r"^  (?:\S+ = load|store) .*, !tbaa (!\d+)", self.text, re.M)

    def definitions(self, tags):
        """The lines that define some tags and all that they refer to."""
        reached, pending = set(), list(tags)
        while pending:
            if (name := pending.pop()) in self.nodes and name not in reached:
                reached.add(name)
                pending += self.nodes[name]
        return "".join(f"{name} = {self.bodies[name]}\n" for name in sorted(reached))

    def answers(self, tags):
        return opt_answers(probe(tags, self.definitions(tags)))


def probe(tags, definitions):
    """A module with one function, which stores through a pointer of its own for each tag."""
    parameters = ", ".join(f"ptr %p{index}" for index in range(len(tags)))
    stores = "".join(f"  store i8 0, ptr %p{n}, !tbaa {tag}\n" for n, tag in enumerate(tags))
    return f"define void @probe({parameters}) {{\n{stores}  ret void\n}}\n{definitions}"


def opt_answers(module):
    """For each `(i, j)` with `i < j`, whether `opt` says that those stores of a probe may alias."""
    flags = "-passes=aa-eval -aa-pipeline=tbaa -evaluate-aa-metadata -print-all-alias-modref-info"
    done = subprocess.run(
        [tool("opt-22"), *flags.split(), "-disable-output"],
        input=module.encode() if isinstance(module, str) else module,
        capture_output=True,
        check=True,
    )
    found = re.findall(r"(\w+)Alias: .*%p(\d+),.* <-> .*%p(\d+),", done.stderr.decode())
    return {tuple(sorted((int(i), int(j)))): answer != "No" for answer, i, j in found}


class Sized(NamedTuple):
    """A size-aware type node."""

    name: str
    size: int
    fields: tuple  # Of (offset, size).

    @property
    def identity(self):
        return self.name, [offset for offset, _ in self.fields]


def sized(text, node):
    _, size, name, *fields = text.nodes[node]
    numbers = [int(operand.split()[1]) for index, operand in enumerate(fields) if index % 3]
    return Sized(
        name[2:-1], int(size.split()[1]), tuple(zip(numbers[::2], numbers[1::2], strict=True))
    )


def paired_types(ours, clangs):
    """Each size-aware node of a converted module with clang's own node for the same type.

    Before optimisation, the tagged accesses of the two pair up in order.
    """
    pending = [
        (ours.nodes[mine][side], clangs.nodes[theirs][side])
        for mine, theirs in zip(ours.access_tags, clangs.access_tags, strict=True)
        for side in (0, 1)
    ]
    pairs = set()
    while pending:
        mine, theirs = pair = pending.pop()
        if pair in pairs or len(ours.nodes[mine]) < 3 or len(clangs.nodes[theirs]) < 3:
            continue
        # They differ where clang has typed an array, or kept the path into one.
        if sized(ours, mine).identity == sized(clangs, theirs).identity:
            pairs.add(pair)
            pending += zip(ours.nodes[mine][::3], clangs.nodes[theirs][::3], strict=False)
    return [(sized(ours, mine), sized(clangs, theirs)) for mine, theirs in sorted(pairs)]


def planned_sizes(bitcode):
    """By name and offsets: a type's size and those of its fields, each with its basis."""
    tables = tables_of(bitcode, only=["tbaa"])
    if "tbaa_types" not in tables:
        return []
    size = pl.struct("size", "size_basis")
    fields = tables["tbaa_fields"].group_by("type_id", maintain_order=True).agg("offset", of=size)
    types = tables["tbaa_types"].filter(pl.col("kind") != "root")
    rows = types.join(fields, on="type_id", how="left").select("name", "offset", size, "of")
    return [((name, *(at or ())), [own, *(of or ())]) for name, at, own, of in rows.iter_rows()]


def linked_output(*modules):
    """What a program prints once its modules are linked and optimised together."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.bc") for index in range(len(modules))]
        for path, module in zip(paths, modules, strict=True):
            path.write_bytes(module)
        optimised = run_tool("opt-22", "-O2", stdin=run_tool("llvm-link-22", *paths))
    return run_tool("lli-22", stdin=optimised).decode().strip()

"""Oracles for TBAA that share no code with the product: they read LLVM's text and ask `opt`."""

import functools
import operator
import re
import subprocess
import tempfile
from collections import defaultdict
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
    def offsets(self):
        return [offset for offset, _ in self.fields]


@functools.lru_cache(maxsize=2)
def sized_types(text):
    """The type nodes that a size-aware module's tags lead to."""
    found, pending = {}, [node for tag in set(text.tags) for node in text.nodes[tag][:2]]
    while pending:
        if (node := pending.pop()) not in found and len(text.nodes[node]) >= 3:
            _, size, name, *fields = text.nodes[node]
            numbers = [[int(each.split()[1]) for each in fields[at::3]] for at in (1, 2)]
            found[node] = Sized(name[2:-1], int(size.split()[1]), tuple(zip(*numbers, strict=True)))
            pending += text.nodes[node][::3]
    return list(found.values())


def paired(ours, clangs):
    """Each of our types with clang's own of that name: by layout, if there are several.

    Those that clang leaves out of this format, such as classes with virtual bases, have no pair.
    """
    namesakes = defaultdict(list)
    for node in sized_types(clangs):
        namesakes[node.name].append(node)
    for node in ours:
        alike = [each for each in namesakes[node.name] if each.offsets == node.offsets]
        yield from ((node, each) for each in alike or namesakes[node.name][:1])


def paired_types(converted, clangs):
    return list(paired(sized_types(converted), clangs))


def judged_sizes(bitcode, clangs):
    """For each size in a module's plan: its type's name, its basis, and whether it is right."""
    tables = tables_of(bitcode, only=["tbaa", "tbaa-conflicts"])
    if "tbaa_types" not in tables:
        return []
    fields = tables["tbaa_fields"].group_by("type_id", maintain_order=True)
    fields = fields.agg("offset", sizes="size", bases="size_basis")
    types = tables["tbaa_types"].filter(pl.col("kind") != "root")
    rows = types.join(fields, on="type_id", how="left")
    rows = rows.select("name", "size", "size_basis", "offset", "sizes", "bases")
    judged = []
    for name, size, basis, offsets, sizes, bases in rows.iter_rows():
        node = Sized(name, size, tuple(zip(offsets or (), sizes or (), strict=True)))
        for _, right in paired([node], clangs):
            judged.append((name, basis, size == right.size))
            if node.offsets == right.offsets:
                are_right = map(operator.eq, node.fields, right.fields)
                judged += [(name, *each) for each in zip(bases or (), are_right, strict=True)]
    return judged


def linked(*modules):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.bc") for index in range(len(modules))]
        for path, module in zip(paths, modules, strict=True):
            path.write_bytes(module)
        return run_tool("llvm-link-22", *paths)


def linked_output(*modules):
    """What a program prints once its modules are linked and optimised together."""
    optimised = run_tool("opt-22", "-O2", stdin=linked(*modules))
    return run_tool("lli-22", stdin=optimised).decode().strip()

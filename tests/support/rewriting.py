"""Modules to be edited, and LLVM's view of what was written."""

import random
import re
import subprocess

from bcsurvey.bitcode.reader import Reader
from bcsurvey.fixing.repair import Loaded
from bcsurvey.kernels import I32, Vector
from bcsurvey.rewriting import edits
from bcsurvey.rewriting.writer import KEEPS
from bcsurvey.sources.items import ModuleBytes
from support.tools import run_tool, tool


def load(*modules):
    named = (ModuleBytes(str(index), str(index), data) for index, data in enumerate(modules))
    return Loaded(Reader(KEEPS), named)


def listing(bitcode, version=22):
    """What `llvm-dis` prints, less the hash and the name of the file."""
    text = run_tool(f"llvm-dis-{version}", "-o", "-", stdin=bitcode).decode(errors="replace")
    return re.sub(r"hash: \(.*?\)|; ModuleID.*", "", text)


def through_mlir(bitcode, profile):
    """The exported text, or None if either command fails."""
    data = bitcode
    for flags in (("--import-llvm", "--mlir-print-debuginfo"), ("--mlir-to-llvmir",)):
        command = [tool(f"mlir-translate-{profile}"), *flags]
        done = subprocess.run(command, input=data, capture_output=True, timeout=60)
        if done.returncode or b"invalid debug info" in done.stderr:
            return None
        data = done.stdout
    return data.decode()


def add_tuple(loaded, *elements):
    """Of integers and byte strings."""
    items = [
        edits.add_integer(loaded.edits, each)
        if isinstance(each, int)
        else edits.add_string(loaded.edits, edits.add_text(loaded.batch, each))
        for each in elements
    ]
    return edits.add_tuple(loaded.edits, Vector.of(I32, items))


def padded(bitcode, seed=0):
    """With metadata and constants that nothing uses, so that every id moves and nothing changes."""
    loaded, chance = load(bitcode), random.Random(seed)
    numbers = [chance.getrandbits(chance.randrange(1, 64)) for _ in range(chance.choice((1, 70)))]
    add_tuple(loaded, *numbers, *(b"pad" * each for each in range(1, chance.choice((2, 40)))))
    return loaded.write(0)

"""Cases whose first line is the command that builds them."""

import shlex
from pathlib import Path

from support.tools import run_tool

CASES = Path(__file__).parents[1] / "cases"


def built(path, *flags):
    """The bitcode of such a file, with some more flags."""
    _, program, *arguments = shlex.split(path.read_text().partition("\n")[0])
    *arguments, _, _ = arguments  # Less `-o FILE`.
    arguments = [path if argument == path.name else argument for argument in arguments]
    return run_tool(program, *arguments, *flags, "-o", "-")


def stated(path):
    """What its second line says that the real tools do."""
    return path.read_text().splitlines()[1].partition(" ")[2]

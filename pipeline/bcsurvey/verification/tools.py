"""Finds an LLVM tool, and runs it under limits on time and memory."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

Ending = Literal["passed", "failed", "crashed", "out of time", "out of memory"]

# The forecasts assume the usual stack, and a crash is no reason to dump core.
# macOS may refuse the cap on memory.
_LIMITED = 'ulimit -c 0; ulimit -S -s 8192; ulimit -S -v "$0" 2>/dev/null; exec "$@"'
_OUT_OF_MEMORY = re.compile(r"out of memory|bad_alloc|Allocation failed|failed to map segment")
_MESSAGE_BYTES = 1 << 20


class Finished(NamedTuple):
    ending: Ending
    errors: str  # Its standard error.

    @property
    def met_limit(self) -> bool:
        return self.ending in ("out of time", "out of memory")

    @property
    def message(self) -> str:
        """The line that best says what went wrong."""
        lines = self.errors.splitlines() if self.ending == "failed" else []
        errors = [line.partition("error: ")[2] for line in lines if "error: " in line]
        others = [line for line in lines if "warning: " not in line]
        return next(iter(errors or others), "")[:200]


@dataclass(frozen=True)
class Tool:
    path: str
    seconds: float
    memory_bytes: int

    def run(self, arguments: Sequence[str | Path], output: Path) -> Finished:
        """Runs it with standard output going to a file."""
        command = ["sh", "-c", _LIMITED, str(self.memory_bytes >> 10), self.path, *arguments]
        with output.open("wb") as written, tempfile.TemporaryFile() as errors:
            try:
                status = subprocess.run(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=written,
                    stderr=errors,
                    timeout=self.seconds,
                    env=os.environ | {"LLVM_DISABLE_SYMBOLIZATION": "1"},
                ).returncode
            except subprocess.TimeoutExpired:
                return Finished("out of time", "")
            errors.seek(0)
            text = errors.read(_MESSAGE_BYTES).decode(errors="replace")
        text = text.replace(f"{output.parent}{os.sep}", "")  # A temporary folder says nothing.
        if status != 0 and _OUT_OF_MEMORY.search(text):
            return Finished("out of memory", text)
        return Finished("passed" if status == 0 else "failed" if status > 0 else "crashed", text)


def find_tool(name: str, release: int) -> str | None:
    """The path of `name-RELEASE`, or of plain `name` if it is of that release."""
    if path := shutil.which(f"{name}-{release}"):
        return path
    if path := shutil.which(name):
        version = subprocess.run([path, "--version"], capture_output=True, timeout=60).stdout
        return path if f"LLVM version {release}.".encode() in version else None
    return None

"""Runs llc and SPIRV-Tools as the settings say, in a folder that is free for scratch files."""

import dataclasses
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from bcsurvey.analyses.spirv.spec import SpirvSettings
from bcsurvey.verification.spirv_listing import Listing
from bcsurvey.verification.tools import Finished, Tool

_TRIPLES = {"spirv64": "spirv64-unknown-unknown", "vulkan": "spirv-unknown-vulkan1.3-compute"}
_RECENT = 2026  # Older SPIRV-Tools miss some faults, and refuse extensions and these:
_OLD_COMPLAINTS = re.compile("printf: expected Format|into a structure must be an OpConstant")


class UndecidedError(Exception):
    """The tools cannot judge."""


@dataclasses.dataclass(frozen=True)
class Toolchain:
    settings: SpirvSettings
    llc: Tool
    folder: Path

    @property
    def binary(self) -> Path:
        """What `compile` last wrote."""
        return self.folder / "compiled.spv"

    def compile(self, source: Path, further_extensions: Iterable[str] = ()) -> Finished:
        flags = ["-O0", "-filetype=obj", f"-mtriple={_TRIPLES[self.settings.environment]}"]
        if extensions := sorted({*self.settings.extensions, *further_extensions}):
            flags.append("--spirv-ext=" + ",".join(f"+{name}" for name in extensions))
        finished = self.llc.run([*flags, source, "-o", "-"], self.binary)
        if finished.met_limit:
            raise UndecidedError(f"llc ran {finished.ending}")
        return finished

    def first_error(self, binary: Path) -> str | None:
        """None if spirv-val accepts it."""
        finished = self.run("spirv-val", binary)
        if finished.ending == "passed":
            return None
        self.doubt_old_tools(binary.read_bytes())
        if _OLD_COMPLAINTS.search(finished.errors):
            self.require_recent("this module")
        return re.sub(r"^line \d+: | '[^']*'", "", finished.message)

    def listing(self) -> Listing:
        return Listing(self._output("spirv-dis", "--raw-id", self.binary))

    def doubt_old_tools(self, refused: bytes) -> None:
        if b"SPV_" in refused:
            self.require_recent("extensions")

    def require_recent(self, purpose: str) -> None:
        year = re.search(r"20\d\d", self._output("spirv-val", "--version"))
        if year is None or int(year[0]) < _RECENT:
            raise UndecidedError(f"SPIRV-Tools {_RECENT} is needed for {purpose}")

    def run(self, name: str, *arguments: str | Path) -> Finished:
        path = shutil.which(name)
        if path is None:
            raise UndecidedError(f"{name} is not installed")
        finished = dataclasses.replace(self.llc, path=path).run(
            arguments, self.folder / "output.txt"
        )
        if finished.met_limit:
            raise UndecidedError(f"{name} ran {finished.ending}")
        return finished

    def _output(self, name: str, *arguments: str | Path) -> str:
        if self.run(name, *arguments).ending != "passed":
            raise UndecidedError(f"{name} failed")
        return (self.folder / "output.txt").read_text("utf-8", errors="replace")

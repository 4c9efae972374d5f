"""Takes a module's types through the real `llc` and `spirv-val`, one type at a time.

The module itself would not do: llc stops at its first fault, which may lie in an instruction.
"""

import dataclasses
import functools
import itertools
import re
import shutil
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from bcsurvey.analyses.spirv.spec import CAPABILITY_AT_RISK, MIGRATION, SCOPE, SpirvSettings
from bcsurvey.analyses.spirv.stored.explanation import StoredModule
from bcsurvey.analyses.spirv.vocabulary import Need, extension_names
from bcsurvey.bitcode.kinds import TypeKind
from bcsurvey.bitcode.reader import Reader
from bcsurvey.store.run import Run
from bcsurvey.verification.checks import Check, Comparison, compared
from bcsurvey.verification.spirv_listing import Listing
from bcsurvey.verification.spirv_probes import Probe, ProbeWriter
from bcsurvey.verification.tools import Finished, Tool

TYPES_PER_MODULE = 8

_TRIPLES = {"spirv64": "spirv64-unknown-unknown", "vulkan": "spirv-unknown-vulkan1.3-compute"}
_KNOWS_EXTENSIONS_SINCE = 2026  # Older SPIRV-Tools refuse valid modules that use them.
_HEADER_BYTES = 20
_INTEGER_CAPABILITIES = {  # OpCapability Int8 and Int16, encoded.
    8: struct.pack("<HHI", 17, 2, 39),
    16: struct.pack("<HHI", 17, 2, 22),
}
_UNREADABLE = re.compile(r"probe\.ll:\d+:\d+: error|cannot be verified")
_LIFTS_A_FAILURE = extension_names(
    Need.SPV_ALTERA_arbitrary_precision_integers
    | Need.SPV_EXT_relaxed_printf_string_address_space
    | Need.SPV_INTEL_function_pointers
    | Need.SPV_KHR_bfloat16
    | Need.SPV_KHR_cooperative_matrix
)


class _UndecidedError(Exception):
    """The tools cannot judge the type."""


def checks(run: Run) -> Iterator[Check]:
    modules = run.table("spirv_modules").join(run.table("spirv_types"), on="module_id", how="semi")
    forecasts = modules.with_columns(stratum="outcome")
    compare = functools.partial(_compare_module, run.table, run.config.spirv)
    yield Check(MIGRATION, "llc", 22, SCOPE, forecasts, compare)


def _compare_module(
    run_tables: Callable[[str], pl.LazyFrame],
    settings: SpirvSettings,
    row: dict[str, Any],
    bitcode: Path,
    llc: Tool,
) -> Iterator[Comparison]:
    module = StoredModule(run_tables, row["module_id"])
    oracle = Oracle(module, settings, bitcode, llc)
    for type_row in _sample(module.types.values()):
        yield from oracle.compare(type_row)


def _sample(rows: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Draws on each problem in turn, later types first, since they hold the earlier ones."""
    by_problem = defaultdict(list)
    for row in sorted(rows, key=lambda row: -row["type_id"]):
        by_problem[row["problem"]].append(row)
    drawn = itertools.chain.from_iterable(itertools.zip_longest(*by_problem.values()))
    return list(filter(None, drawn))[:TYPES_PER_MODULE]


class Oracle:
    """Judges the stored types of one module. It writes scratch files beside the bitcode."""

    def __init__(self, module: StoredModule, settings: SpirvSettings, bitcode: Path, llc: Tool):
        reader = Reader()
        reader.add(bitcode.read_bytes())
        self._batch, self._writer = reader.batch, ProbeWriter(reader.batch)
        self._module, self._settings, self._llc = module, settings, llc
        self._folder, self._repaired = bitcode.parent, False

    def compare(self, row: dict[str, Any]) -> list[Comparison]:
        """`row` is one of `spirv_types`."""
        try:
            return list(self._comparisons(row))
        except _UndecidedError as reason:
            note = f"{row['text']}: {reason}"
            return [Comparison("outcome", str(row["outcome"]), "unknown", "undecided", note)]

    def _comparisons(self, row: dict[str, Any]) -> Iterator[Comparison]:
        if row["outcome"] is None:
            raise _UndecidedError("there is no forecast")
        probe, subject = self._writer.probe(row), row["text"]
        self._repaired = False
        outcome, listing = self._outcome(probe, row["type_id"])
        yield compared("outcome", row["outcome"], outcome, subject)
        if self._repaired:
            note = f"{subject}: judged with them added; see {CAPABILITY_AT_RISK.code}"
            yield Comparison("Int8 and Int16", "at risk", "left out", "undecided", note)
        assembly = self._module.assembly(row["type_id"])
        if assembly is None or outcome != row["outcome"]:
            return
        yield compared("assembly", "valid", self._judge_assembly(assembly), subject)
        if listing is not None:
            # llc 22 drops the pointees that our assembly keeps.
            is_opaque = TypeKind.TYPED_POINTER not in self._batch.types.array["kind"]
            difference = Listing(assembly).first_difference(
                f"%{row['result_id']}", listing, listing.find(probe.place), pointees=is_opaque
            )
            yield compared("structure", *difference or ("same", "same"), note=subject)
            if probe.place == "parameter":  # The others add capabilities of their own.
                yield compared("capabilities", row["capabilities"], listing.capabilities, subject)
        elif outcome == "extension":
            suffices = self._compile(probe, row["extensions"].split())
            yield compared("extensions", "suffice", "suffice" if suffices else "do not", subject)

    def _outcome(self, probe: Probe, type_id: int) -> tuple[str, Listing | None]:
        """What really happens, and llc's output if the type can be found in it."""
        if not self._compile(probe, ()):
            if not self._compile(probe, _LIFTS_A_FAILURE):
                return "fails", None
            return "extension" if self._is_probe_valid() else "invalid", None
        if not self._is_probe_valid():
            return "invalid", None
        if probe.place == "call":
            return "valid", None
        listing = self._probe_listing()
        is_faithful = listing.is_faithful(listing.find(probe.place), self._batch, type_id)
        return "valid" if is_faithful else "changed", listing

    def _compile(self, probe: Probe, further_extensions: Iterable[str]) -> bool:
        source = self._folder / "probe.ll"
        source.write_text(probe.text)
        flags = ["-O0", "-filetype=obj", f"-mtriple={_TRIPLES[self._settings.environment]}"]
        if extensions := sorted({*self._settings.extensions, *further_extensions}):
            flags.append("--spirv-ext=" + ",".join(f"+{name}" for name in extensions))
        finished = self._llc.run([*flags, source, "-o", "-"], self._folder / "probe.spv")
        if finished.met_limit:
            raise _UndecidedError(f"llc ran {finished.ending}")
        if _UNREADABLE.search(finished.errors):
            raise _UndecidedError(f"it cannot be used alone: {finished.message}")
        return finished.ending == "passed"

    def _is_probe_valid(self) -> bool:
        """llc's omission of Int8 and Int16 is no property of a type, so it is made good."""
        binary = self._folder / "probe.spv"
        if self._is_valid(binary):
            return True
        words = binary.read_bytes()
        if b"arbitrary_precision" not in words:
            return False
        added = b"".join(
            _INTEGER_CAPABILITIES[width] for width in self._probe_listing().omitted_widths
        )
        binary.write_bytes(words[:_HEADER_BYTES] + added + words[_HEADER_BYTES:])
        self._repaired = bool(added) and self._is_valid(binary)
        return self._repaired

    def _probe_listing(self) -> Listing:
        return Listing(self._output("spirv-dis", "--raw-id", self._folder / "probe.spv"))

    def _judge_assembly(self, assembly: str) -> str:
        source, binary = self._folder / "ours.spvasm", self._folder / "ours.spv"
        source.write_text(assembly, encoding="utf-8")
        if self._run("spirv-as", "--target-env", "spv1.4", source, "-o", binary).ending != "passed":
            self._doubt_old_tools(assembly.encode())
            return "unreadable"
        return "valid" if self._is_valid(binary) else "invalid"

    def _is_valid(self, binary: Path) -> bool:
        if self._run("spirv-val", binary).ending == "passed":
            return True
        self._doubt_old_tools(binary.read_bytes())
        return False

    def _doubt_old_tools(self, refused: bytes) -> None:
        if b"SPV_" in refused:
            year = re.search(r"20\d\d", self._output("spirv-val", "--version"))
            if year is None or int(year[0]) < _KNOWS_EXTENSIONS_SINCE:
                raise _UndecidedError(f"extensions need SPIRV-Tools {_KNOWS_EXTENSIONS_SINCE}")

    def _output(self, name: str, *arguments: str | Path) -> str:
        if self._run(name, *arguments).ending != "passed":
            raise _UndecidedError(f"{name} failed")
        return (self._folder / "output.txt").read_text("utf-8", errors="replace")

    def _run(self, name: str, *arguments: str | Path) -> Finished:
        path = shutil.which(name)
        if path is None:
            raise _UndecidedError(f"{name} is not installed")
        finished = dataclasses.replace(self._llc, path=path).run(
            arguments, self._folder / "output.txt"
        )
        if finished.met_limit:
            raise _UndecidedError(f"{name} ran {finished.ending}")
        return finished

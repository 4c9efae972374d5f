"""Takes the stored types of a module through the real tools, one at a time."""

import re
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from bcsurvey.analyses.spirv.spec import CAPABILITY_AT_RISK
from bcsurvey.analyses.spirv.stored.explanation import StoredModule
from bcsurvey.analyses.spirv.vocabulary import Need, extension_names
from bcsurvey.bitcode.kinds import TypeKind
from bcsurvey.bitcode.reader import Reader
from bcsurvey.verification.checks import Comparison, compared
from bcsurvey.verification.spirv_listing import Listing
from bcsurvey.verification.spirv_probes import Probe, ProbeWriter
from bcsurvey.verification.spirv_tools import Toolchain, UndecidedError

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


class Oracle:
    """Judges the stored types of one module."""

    def __init__(self, module: StoredModule, bitcode: Path, tools: Toolchain):
        reader = Reader()
        reader.add(bitcode.read_bytes())
        self._batch, self._writer = reader.batch, ProbeWriter(reader.batch)
        self._module, self._tools, self._repaired = module, tools, False

    def compare(self, row: dict[str, Any]) -> list[Comparison]:
        """`row` is one of `spirv_types`."""
        try:
            return list(self._comparisons(row))
        except UndecidedError as reason:
            note = f"{row['text']}: {reason}"
            return [Comparison("type", str(row["outcome"]), "unknown", "undecided", note)]

    def _comparisons(self, row: dict[str, Any]) -> Iterator[Comparison]:
        if row["outcome"] is None:
            raise UndecidedError("there is no forecast")
        probe, subject = self._writer.probe(row), row["text"]
        self._repaired = False
        outcome, listing = self._outcome(probe, row["type_id"])
        yield compared("type", row["outcome"], outcome, subject)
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
                yield compared(
                    "type capabilities", row["capabilities"], listing.capabilities, subject
                )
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
        listing = self._tools.listing()
        is_faithful = listing.is_faithful(listing.find(probe.place), self._batch, type_id)
        return "valid" if is_faithful else "changed", listing

    def _compile(self, probe: Probe, further_extensions: Iterable[str]) -> bool:
        source = self._tools.folder / "probe.ll"
        source.write_text(probe.text)
        finished = self._tools.compile(source, further_extensions)
        if _UNREADABLE.search(finished.errors):
            raise UndecidedError(f"it cannot be used alone: {finished.message}")
        return finished.ending == "passed"

    def _is_probe_valid(self) -> bool:
        """llc's omission of Int8 and Int16 is no property of a type, so it is made good."""
        binary = self._tools.binary
        if self._is_valid(binary):
            return True
        words = binary.read_bytes()
        if b"arbitrary_precision" not in words:
            return False
        added = b"".join(
            _INTEGER_CAPABILITIES[width] for width in self._tools.listing().omitted_widths
        )
        binary.write_bytes(words[:_HEADER_BYTES] + added + words[_HEADER_BYTES:])
        self._repaired = bool(added) and self._is_valid(binary)
        return self._repaired

    def _judge_assembly(self, assembly: str) -> str:
        source, binary = self._tools.folder / "ours.spvasm", self._tools.folder / "ours.spv"
        source.write_text(assembly, encoding="utf-8")
        assembled = self._tools.run("spirv-as", "--target-env", "spv1.4", source, "-o", binary)
        if assembled.ending != "passed":
            self._tools.doubt_old_tools(assembly.encode())
            return "unreadable"
        return "valid" if self._is_valid(binary) else "invalid"

    def _is_valid(self, binary: Path) -> bool:
        return self._tools.first_error(binary) is None

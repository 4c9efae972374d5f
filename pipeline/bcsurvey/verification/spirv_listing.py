"""Reads the types out of SPIR-V assembly, ours or `spirv-dis`'s, to compare them."""

import re

from bcsurvey.analyses.spirv.vocabulary import Need, capability_names, needs_named
from bcsurvey.bitcode.access import sub_type, sub_type_count
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import TypeKind
from bcsurvey.verification.spirv_probes import Place

_STRING = re.compile(r'"(?:[^"\\]|\\.)*"', re.DOTALL)
_ALWAYS_DECLARED = {"Addresses", "Linkage", "Kernel", "Shader"}
_RENAMED = {
    "ArbitraryPrecisionIntegersINTEL": "ArbitraryPrecisionIntegersALTERA",
    "USMStorageClassesALTERA": "USMStorageClassesINTEL",
    "DeviceOnlyALTERA": "DeviceOnlyINTEL",
    "HostOnlyALTERA": "HostOnlyINTEL",
}
"""What some releases of spirv-dis call things."""


class Listing:
    def __init__(self, text: str) -> None:
        lines = [line.split() for line in _STRING.sub("", text).splitlines() if line.strip()]
        self._lines = [[_RENAMED.get(word, word) for word in line] for line in lines]
        self._defined = {line[0]: line[2:] for line in self._lines if line[1:2] == ["="]}
        self._packed = {line[1] for line in self._lines if line[-1] == "CPacked"}

    @property
    def capabilities(self) -> str:
        """As `spirv_types` gives them."""
        declared = {line[1] for line in self._lines if line[0] == "OpCapability"}
        unknown = sorted(name for name in declared - _ALWAYS_DECLARED if not needs_named([name]))
        return " ".join([*capability_names(needs_named(declared)), *unknown])

    @property
    def omitted_widths(self) -> set[int]:
        """Those of 8 and 16 bits that llc takes arbitrary precision to imply, as it does not."""
        declared = self.capabilities.split()
        if Need.ArbitraryPrecisionIntegersALTERA.name not in declared:
            return set()
        widths = {int(words[1]) for words in self._defined.values() if words[0] == "OpTypeInt"}
        return {width for width in widths & {8, 16} if f"Int{width}" not in declared}

    def find(self, place: Place) -> str:
        """The id of the type that a probe was for."""
        by_opcode = {words[0]: words for words in self._defined.values()}
        if place in ("parameter", "signature"):
            signature = by_opcode["OpFunction"][3]
            return signature if place == "signature" else self._defined[signature][2]
        content = self._defined[by_opcode["OpVariable"][1]][2]
        return content if place == "variable" else self._defined[content][1]

    def first_difference(
        self, root: str, other: "Listing", other_root: str, *, pointees: bool
    ) -> tuple[str, str] | None:
        """Where two types are built differently, whatever their ids."""
        seen, pending = set(), [(root, other_root)]
        while pending:
            pair = pending.pop()
            if pair not in seen:
                seen.add(pair)
                outlines = self._outline(pair[0]), other._outline(pair[1])
                if outlines[0] != outlines[1]:
                    return outlines
                if pointees or not outlines[0].startswith("OpTypePointer"):
                    pending += zip(self._operands(pair[0]), other._operands(pair[1]), strict=True)
        return None

    def is_faithful(self, root: str, batch: Batch, type_id: int) -> bool:
        """Whether a type has the widths and lengths of the LLVM type that it was made of."""
        seen, pending = set(), [(root, type_id)]
        while pending:
            result, type_id = pair = pending.pop()
            row, (opcode, *operands) = batch.types[type_id], self._defined[result]
            if pair in seen or row.kind in (TypeKind.TYPED_POINTER, TypeKind.TARGET_EXT):
                continue
            seen.add(pair)
            if row.is_scalable or row.is_vararg:
                return False
            if opcode == "OpTypeInt" and int(operands[0]) != row.size:
                return False
            if row.kind == TypeKind.ARRAY and self._length(result) != row.size:
                return False
            if row.kind == TypeKind.ARRAY or opcode != "OpTypeArray":  # Not a peeled array.
                parts = range(sub_type_count(batch, type_id))
                pending += [(operands[part], sub_type(batch, type_id, part)) for part in parts]
        return True

    def _length(self, result: str) -> int | None:
        opcode, *operands = self._defined[result]
        if opcode == "OpTypeArray":
            return int(self._defined[operands[1]][2])
        return 0 if opcode == "OpTypeRuntimeArray" else None

    def _outline(self, result: str) -> str:
        words = ["%" if word.startswith("%") else word for word in self._defined[result]]
        if words[0] == "OpConstantNull":
            words = ["OpConstant", "%", "0"]
        return " ".join(words + ["CPacked"] * (result in self._packed))

    def _operands(self, result: str) -> list[str]:
        return [word for word in self._defined[result] if word.startswith("%")]

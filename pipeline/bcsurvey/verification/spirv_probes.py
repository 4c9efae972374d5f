"""Small modules that make llc lower one type, used as the surveyed module uses it."""

from typing import Any, Literal, NamedTuple

import numpy as np

from bcsurvey.analyses.spirv.vocabulary import Need
from bcsurvey.bitcode.access import sub_type, sub_type_count
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import TypeKind
from bcsurvey.bitcode.type_syntax import type_column

_LONGEST = 1 << 20
_EMPTY_FUNCTION = "define spir_func void @probe() { ret void }"

Place = Literal["parameter", "signature", "variable", "first member", "call"]


class Probe(NamedTuple):
    text: str
    place: Place  # Where in llc's output the type is. Of a call, only the outcome is compared.


class ProbeWriter:
    """For the types of a batch that holds one module."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._texts = type_column(batch, range(len(batch.types)), _LONGEST).to_pylist()
        kinds = batch.types.array["kind"]
        named = np.flatnonzero(np.isin(kinds, (TypeKind.STRUCT, TypeKind.OPAQUE))).tolist()
        self._structs = "".join(map(self._definition, named))

    def probe(self, row: dict[str, Any]) -> Probe:
        """`row` is one of `spirv_types`."""
        text, place = self._use(row)
        return Probe(self._structs + text + "\n", place)

    def _use(self, row: dict[str, Any]) -> Probe:
        type_id = row["type_id"]
        text = self._texts[type_id]
        if self._batch.types[type_id].kind == TypeKind.FUNCTION:
            return self._function(row)
        if row["arrays_replaced"]:
            variable = f"@variable = external addrspace(1) global {{ {text}, [0 x i8] }}"
            return Probe(f"{variable}\n{_EMPTY_FUNCTION}", "first member")
        if self._holds_opaque(type_id):
            variable = f"@variable = external addrspace(1) global {text}"
            return Probe(f"{variable}\n{_EMPTY_FUNCTION}", "variable")
        return Probe(f"define spir_func void @probe({text} %x) {{ ret void }}", "parameter")

    def _function(self, row: dict[str, Any]) -> Probe:
        result, *parameters = (self._texts[part] for part in self._parts(row["type_id"]))
        named = [f"{parameter} %p{index}" for index, parameter in enumerate(parameters)]
        signature = ", ".join(named + ["..."] * self._batch.types[row["type_id"]].is_vararg)
        if row["problem"] == "variadic-call":
            callee, extra = "@callee", ["i32 0"]
        elif row["problem"] == "printf-format":
            callee, extra = "@printf", []
        elif row["problem"] in ("indirect-call", "variadic", "unavailable") and (
            str(Need.SPV_INTEL_function_pointers.name) in row["extensions"]
        ):
            callee, extra = "%callee", []
        else:
            text = f"define spir_func {result} @probe({signature}) {{ unreachable }}"
            return Probe(text, "signature")
        call = f"call spir_func {self._texts[row['type_id']]} {callee}({', '.join(named + extra)})"
        text = f"define spir_func void @probe({', '.join([*named, 'ptr %callee'])}) {{"
        text += f" {call} ret void }}"
        if callee.startswith("@"):
            text += f"\ndeclare spir_func {result} {callee}({signature})"
        return Probe(text, "call")

    def _definition(self, struct: int) -> str:
        row = self._batch.types[struct]
        body = "{ " + ", ".join(self._texts[part] for part in self._parts(struct)) + " }"
        if row.kind == TypeKind.OPAQUE:
            body = "opaque"
        return f"{self._texts[struct]} = type {f'<{body}>' if row.is_packed else body}\n"

    def _holds_opaque(self, root: int) -> bool:
        reached, pending = {root}, [root]
        while pending:
            type_id = pending.pop()
            kind = self._batch.types[type_id].kind
            if kind == TypeKind.OPAQUE:
                return True
            if kind != TypeKind.TYPED_POINTER:
                pending += set(self._parts(type_id)) - reached
                reached.update(self._parts(type_id))
        return False

    def _parts(self, type_id: int) -> list[int]:
        count = sub_type_count(self._batch, type_id)
        return [sub_type(self._batch, type_id, position) for position in range(count)]

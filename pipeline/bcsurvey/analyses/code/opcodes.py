"""Tells LLVM's opcodes apart, where the reader has one for a whole group of them."""

import numpy as np

from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import Opcode, TypeKind
from bcsurvey.bitcode.properties import FIRST_INTEGER_PREDICATE, BinaryOperator, Cast
from bcsurvey.kernels import NONE, inlined

_ON_FLOATS: dict[int, str] = {
    BinaryOperator.ADD: "fadd",
    BinaryOperator.SUB: "fsub",
    BinaryOperator.MUL: "fmul",
    BinaryOperator.SDIV: "fdiv",
    BinaryOperator.SREM: "frem",
}
_GROUPS: dict[Opcode, dict[int, str]] = {
    Opcode.UNARY: dict.fromkeys(range(256), "fneg"),
    Opcode.BINARY: {operator: operator.name.lower() for operator in BinaryOperator},
    Opcode.CAST: {cast: cast.name.lower() for cast in Cast},
    Opcode.COMPARE: {
        code: "fcmp" if code < FIRST_INTEGER_PREDICATE else "icmp" for code in range(256)
    },
}
_ROWS = [
    *(_GROUPS.get(opcode) or dict.fromkeys(range(256), opcode.name.lower()) for opcode in Opcode),
    _ON_FLOATS,
]
_FLOAT_ROW = len(Opcode)

NAMES = tuple(dict.fromkeys(name for row in _ROWS for name in row.values()))
"""The first is `unknown`."""

_PLACES = np.zeros((len(_ROWS), 256), np.int8)
for _places, _row in zip(_PLACES, _ROWS, strict=True):
    _places[list(_row)] = list(map(NAMES.index, _row.values()))


@inlined
def exact_opcode(batch: Batch, instruction: int) -> int:
    """An index into NAMES."""
    row, type_id = batch.instructions[instruction].opcode, batch.instructions[instruction].type
    if row == Opcode.BINARY and type_id != NONE:
        if batch.types[type_id].kind == TypeKind.VECTOR:
            type_id = sub_type(batch, type_id, 0)
        if batch.types[type_id].kind != TypeKind.INTEGER:
            row = _FLOAT_ROW
    return int(_PLACES[row, batch.operations[instruction].subcode])

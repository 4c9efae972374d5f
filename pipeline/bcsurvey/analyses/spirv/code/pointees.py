"""Whether llc is left with a pointer to i8, which needs Int8 although the code has no byte.

llc deduces what a pointer points to from its uses. This follows only the plain cases.
"""

from bcsurvey.analyses.spirv.code.state import Visit
from bcsurvey.analyses.spirv.lowering.rules import POINTERS
from bcsurvey.analyses.spirv.names import is_mangled
from bcsurvey.bitcode.batch import Batch, Module
from bcsurvey.bitcode.ir_access import operand_count, operand_of
from bcsurvey.bitcode.kinds import Opcode, ValueKind
from bcsurvey.kernels import NONE, inlined, kernel

_ACCESSES = (Opcode.LOAD, Opcode.STORE, Opcode.GETELEMENTPTR, Opcode.ATOMICRMW, Opcode.CMPXCHG)
_FROM_ELSEWHERE = (Opcode.LOAD, Opcode.CALL, Opcode.INVOKE, Opcode.EXTRACTVALUE)


@kernel
def has_untyped_pointer(visit: Visit, module: Module) -> bool:
    batch, is_typed = visit.batch, visit.is_typed
    is_typed.assign(module.values_end - module.values_begin, False)
    for index in range(module.instructions_begin, module.instructions_end):
        instruction = batch.instructions[index]
        for position in range(operand_count(batch, index)):
            value = operand_of(batch, index, position)
            if instruction.callee == NONE:
                is_typed[value - module.values_begin] |= (
                    position == 0 and instruction.opcode in _ACCESSES
                )
            elif position and _is_pointer(batch, value):
                if not _knows_pointees(batch, instruction.callee):
                    return True
                is_typed[value - module.values_begin] = True
    for value in range(module.values_begin, module.values_end):
        is_open = _is_pointer(batch, value) and not is_typed[value - module.values_begin]
        if is_open and _comes_from_elsewhere(batch, value):
            return True
    return False


@inlined
def _is_pointer(batch: Batch, value: int) -> bool:
    type_id = batch.values[value].type
    return type_id != NONE and batch.types[type_id].kind in POINTERS


@inlined
def _knows_pointees(batch: Batch, callee: int) -> bool:
    """From a body, or from the mangled name of a built-in."""
    if callee < 0:
        return False
    return batch.globals[callee].is_definition or is_mangled(batch, batch.globals[callee].name)


@inlined
def _comes_from_elsewhere(batch: Batch, value: int) -> bool:
    row = batch.values[value]
    if row.kind == ValueKind.INSTRUCTION:
        return batch.instructions[row.payload].opcode in _FROM_ELSEWHERE
    return row.kind in (ValueKind.ARGUMENT, ValueKind.NULL)

"""The rules for instructions other than calls."""

import numpy as np

from bcsurvey.analyses.spirv.code.state import Visit, block, need
from bcsurvey.analyses.spirv.lowering.rules import POINTERS, STRUCTS
from bcsurvey.analyses.spirv.problems import Problem
from bcsurvey.analyses.spirv.usage.ledger import use
from bcsurvey.analyses.spirv.vocabulary import Need
from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.batch import Batch, Instruction
from bcsurvey.bitcode.ir_access import global_of, operand_count, operand_of, value_kind
from bcsurvey.bitcode.kinds import GlobalKind, Opcode, TypeKind, ValueKind
from bcsurvey.bitcode.properties import AtomicOperation, Cast
from bcsurvey.kernels import NONE, inlined, kernel

_MERGES = (Opcode.PHI, Opcode.SELECT, Opcode.FREEZE)
_AGGREGATES = (*STRUCTS, TypeKind.ARRAY)
_ATOMICS = (Opcode.ATOMICRMW, Opcode.CMPXCHG)
HAS_RULE = np.isin(
    np.arange(len(Opcode)),
    [
        *_MERGES,
        *_ATOMICS,
        *(Opcode.UNKNOWN, Opcode.ALLOCA, Opcode.GETELEMENTPTR, Opcode.CAST),
        *(Opcode.RET, Opcode.VA_ARG),
    ],
)


@inlined
def judge_instruction(visit: Visit, index: int, instruction: Instruction) -> None:
    batch, opcode = visit.batch, instruction.opcode
    if opcode == Opcode.GETELEMENTPTR:
        for position in range(1, operand_count(batch, index)):
            use(visit.uses, batch.values[operand_of(batch, index, position)].type)
    elif opcode in _MERGES:
        if _kind(batch, instruction.type) in _AGGREGATES:
            block(visit, Problem.AGGREGATE_VALUE, NONE)
    elif opcode == Opcode.CAST:
        cast = batch.operations[index].subcode
        if cast == Cast.ADDRSPACECAST:  # llc goes by way of the generic space.
            visit.uses.needs |= Need.GenericPointer
        elif cast == Cast.BITCAST and _packs_booleans(batch, instruction):
            block(visit, Problem.BOOLEAN_BITCAST, NONE)
    elif opcode == Opcode.ALLOCA:
        count = operand_of(batch, index, 0)
        if value_kind(batch, count) != ValueKind.INTEGER or batch.values[count].payload != 1:
            needs = Need.VariableLengthArrayINTEL | Need.SPV_INTEL_variable_length_array
            need(visit, needs, Problem.VARIABLE_LENGTH_ARRAY, NONE)
    elif opcode == Opcode.RET:
        _judge_result(visit, global_of(batch, operand_of(batch, index, 0)))
    elif opcode in _ATOMICS:
        _judge_atomic(visit, instruction, batch.operations[index].subcode)
    else:
        block(visit, Problem.VARIADIC_ACCESS if opcode == Opcode.VA_ARG else Problem.NO_RULE, NONE)


@inlined
def _kind(batch: Batch, type_id: int) -> int:
    return TypeKind.UNKNOWN if type_id == NONE else batch.types[type_id].kind


@inlined
def _is_integer(batch: Batch, type_id: int, width: int) -> bool:
    return _kind(batch, type_id) == TypeKind.INTEGER and batch.types[type_id].size == width


@inlined
def _is_booleans(batch: Batch, type_id: int) -> bool:
    is_vector = _kind(batch, type_id) == TypeKind.VECTOR
    return is_vector and _is_integer(batch, sub_type(batch, type_id, 0), 1)


@inlined
def _packs_booleans(batch: Batch, cast: Instruction) -> bool:
    return _is_booleans(batch, cast.type) != _is_booleans(batch, cast.operand_type)


@inlined
def _judge_result(visit: Visit, named: int) -> None:
    """llc takes the result for a pointer to i8, and does not cast the address."""
    if named != NONE:
        row = visit.batch.globals[named]
        is_declared = row.kind == GlobalKind.VARIABLE and not row.is_definition
        if is_declared and not _is_integer(visit.batch, row.value_type, 8):
            block(visit, Problem.RETURNED_DECLARATION, named)


@kernel
def _judge_atomic(visit: Visit, atomic: Instruction, operation: int) -> None:
    kind = _kind(visit.batch, atomic.operand_type)
    is_double = kind == TypeKind.DOUBLE
    if kind in POINTERS:
        block(visit, Problem.ATOMIC_POINTER, NONE)
    elif operation in (AtomicOperation.FADD, AtomicOperation.FSUB):
        needs = Need.AtomicFloat64AddEXT if is_double else Need.AtomicFloat32AddEXT
        need(visit, needs | Need.SPV_EXT_shader_atomic_float_add, Problem.ATOMIC_FLOAT_SUM, NONE)
    elif operation in (AtomicOperation.FMIN, AtomicOperation.FMAX):
        needs = Need.AtomicFloat64MinMaxEXT if is_double else Need.AtomicFloat32MinMaxEXT
        needs |= Need.SPV_EXT_shader_atomic_float_min_max
        need(visit, needs, Problem.ATOMIC_FLOAT_BOUND, NONE)
    elif operation == AtomicOperation.NAND or operation > AtomicOperation.FMIN:
        block(visit, Problem.UNSUPPORTED_ATOMIC, NONE)
    elif _is_integer(visit.batch, atomic.operand_type, 64):
        visit.uses.needs |= Need.Int64Atomics

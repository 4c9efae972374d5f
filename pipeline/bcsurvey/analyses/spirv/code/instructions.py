"""The rules for instructions other than calls."""

import numpy as np

from bcsurvey.analyses.spirv.code.state import Visit, block, need
from bcsurvey.analyses.spirv.lowering.rules import POINTERS, STRUCTS
from bcsurvey.analyses.spirv.problems import Problem
from bcsurvey.analyses.spirv.vocabulary import Need
from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.batch import Batch, Instruction
from bcsurvey.bitcode.ir_access import global_of, operand_of, value_kind
from bcsurvey.bitcode.kinds import GlobalKind, Opcode, TypeKind, ValueKind
from bcsurvey.bitcode.properties import AtomicOperation, Cast
from bcsurvey.kernels import NONE, inlined, kernel

_MERGES = (Opcode.PHI, Opcode.SELECT, Opcode.FREEZE)
_AGGREGATES = (*STRUCTS, TypeKind.ARRAY)
_ATOMICS = (Opcode.ATOMICRMW, Opcode.CMPXCHG)

_ANY, _AGGREGATE, _VECTOR = 1, 2, 4
_TRAITS = np.full(256, _ANY, np.int8)  # By TypeKind.
_TRAITS[list(_AGGREGATES)] |= _AGGREGATE
_TRAITS[TypeKind.VECTOR] |= _VECTOR
# By opcode and subcode: a trait that one of an instruction's types must have for a rule to apply.
_CONCERNS = np.zeros((len(Opcode), 256), np.int8)
_CONCERNS[[*_ATOMICS, Opcode.UNKNOWN, Opcode.ALLOCA, Opcode.VA_ARG]] = _ANY
_CONCERNS[list(_MERGES)] = _AGGREGATE
_CONCERNS[Opcode.CAST, [Cast.ADDRSPACECAST, Cast.BITCAST]] = _ANY, _VECTOR


@kernel
def find_type_traits(visit: Visit) -> None:
    visit.type_traits.assign(len(visit.batch.types) + 1, _ANY)
    for type_id in range(len(visit.batch.types)):
        visit.type_traits[type_id + 1] = _TRAITS[visit.batch.types[type_id].kind]


@inlined
def concerns_of(visit: Visit, index: int) -> int:
    """0 unless one of these rules may apply."""
    row, traits = visit.batch.instructions[index], visit.type_traits
    concerns = int(_CONCERNS[row.opcode, visit.batch.operations[index].subcode])
    return (traits[row.type + 1] | traits[row.operand_type + 1]) & concerns


@kernel
def judge_instruction(visit: Visit, index: int, instruction: Instruction) -> None:
    """For one that has concerns."""
    batch, opcode = visit.batch, instruction.opcode
    if opcode in _MERGES:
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


@kernel
def judge_result(visit: Visit, value: int) -> None:
    """llc takes a returned address for a pointer to i8, and does not cast it."""
    named = global_of(visit.batch, value)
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

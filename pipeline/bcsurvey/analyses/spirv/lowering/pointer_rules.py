"""The rules for pointers.

llc 22 reads every pointer as opaque, and so as one to i8. That decides the outcome and the needs.
The instruction keeps a typed pointer's pointee wherever the result is still valid.
"""

import numpy as np

from bcsurvey.analyses.spirv.lowering.pool import append
from bcsurvey.analyses.spirv.lowering.rules import STRUCTS
from bcsurvey.analyses.spirv.lowering.state import (
    Lowered,
    Lowerer,
    current,
    emit,
    lowered_of,
    report,
    require,
)
from bcsurvey.analyses.spirv.problems import FIRST_BLOCKING, FIRST_FATAL, Problem
from bcsurvey.analyses.spirv.vocabulary import FUNCTION_POINTERS, Need, Op, StorageClass
from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.kinds import TypeKind
from bcsurvey.kernels import NONE, inlined, kernel

CONSTANT_SPACE = 2
GENERIC_SPACE = 4

# By address space, as in `addressSpaceToStorageClass`.
_STORAGE_CLASSES = np.array(
    [
        *(StorageClass.Function, StorageClass.CrossWorkgroup, StorageClass.UniformConstant),
        *(StorageClass.Workgroup, StorageClass.Generic, StorageClass.DeviceOnlyINTEL),
        *(StorageClass.HostOnlyINTEL, StorageClass.Input, StorageClass.Output),
        *(StorageClass.CodeSectionINTEL, StorageClass.Private, StorageClass.StorageBuffer),
        *(StorageClass.Uniform, StorageClass.PushConstant),
    ]
)
_ADDRESS_SPACES = len(_STORAGE_CLASSES)
_SHADER_CLASSES = (
    StorageClass.Output,
    StorageClass.Private,
    StorageClass.StorageBuffer,
    StorageClass.Uniform,
    StorageClass.PushConstant,
)


@kernel
def lower_pointer(lowerer: Lowerer, address_space: int) -> None:
    """Makes the current type a pointer, whatever its kind."""
    storage_class, needs = _storage_class(lowerer, address_space)
    require(lowerer, needs | Need.Int8)
    if current(lowerer).problem >= FIRST_FATAL:
        return
    lowerer.pool.operands.append(lowerer.byte)
    lowerer.pool.operands.append(storage_class)
    is_typed = lowerer.batch.types[lowerer.type].kind == TypeKind.TYPED_POINTER
    if is_typed and not lowerer.replaces_arrays:
        _emit_with_pointee(lowerer, sub_type(lowerer.batch, lowerer.type, 0), needs)
    else:
        emit(lowerer, Op.OpTypePointer, needs)


@inlined
def _emit_with_pointee(lowerer: Lowerer, pointee: int, needs: int) -> None:
    """The operands are those of a pointer to i8, which it stays if SPIR-V allows no better."""
    pool, lowered, target = lowerer.pool, current(lowerer), lowered_of(lowerer, pointee)
    kind, is_kernel = lowerer.batch.types[pointee].kind, not lowerer.target.is_shader
    lowered.innermost = target.innermost if target.is_done else pointee
    if not target.is_done and kind in STRUCTS and is_kernel:  # No other can be announced.
        lowered.result = append(pool, Op.OpTypePointer, needs, False)
        forward = lowerer.forward.push()
        forward.result, forward.pointee = lowered.result, pointee
        return
    if _is_valid(target) and kind != TypeKind.FUNCTION:
        pool.operands[pool.taken] = target.result
    emit(lowerer, Op.OpTypePointer, needs)
    if kind == TypeKind.HALF and is_kernel:
        pool.entries[lowered.result].needs |= Need.Float16Buffer


@kernel
def resolve_forward_pointers(lowerer: Lowerer) -> None:
    pool = lowerer.pool
    for index in range(len(lowerer.forward)):
        forward = lowerer.forward[index]
        target = lowered_of(lowerer, forward.pointee)
        if _is_valid(target):
            pool.operands[pool.entries[forward.result].begin] = target.result
    lowerer.forward.clear()


@inlined
def _is_valid(target: Lowered) -> bool:
    """Even if changed. Any worse, and it would spoil the assembly of a valid pointer."""
    return target.is_done and target.problem < FIRST_BLOCKING


@inlined
def _storage_class(lowerer: Lowerer, address_space: int) -> tuple[int, int]:
    """The class of an address space, and what it needs."""
    target = lowerer.target
    if address_space == 0:  # Nearly every pointer.
        return StorageClass.Function, 0
    if address_space >= _ADDRESS_SPACES:
        report(lowerer, Problem.ADDRESS_SPACE)
        return NONE, 0
    storage_class, needs = int(_STORAGE_CLASSES[address_space]), 0
    if storage_class in _SHADER_CLASSES and not target.is_shader:
        report(lowerer, Problem.ADDRESS_SPACE)
    elif storage_class == StorageClass.Generic and target.is_shader:
        report(lowerer, Problem.UNDECLARED_CAPABILITY)
    elif storage_class == StorageClass.Generic:
        needs = Need.GenericPointer
    elif storage_class == StorageClass.CodeSectionINTEL:
        needs = FUNCTION_POINTERS
    elif storage_class in (StorageClass.DeviceOnlyINTEL, StorageClass.HostOnlyINTEL):
        if target.enabled & Need.SPV_INTEL_usm_storage_classes:
            needs = Need.USMStorageClassesINTEL | Need.SPV_INTEL_usm_storage_classes
        else:
            storage_class = StorageClass.CrossWorkgroup
    return storage_class, needs

"""The rules for pointers.

llc 22 reads every pointer as opaque, and so as one to i8. That decides the outcome and the needs.
The instruction keeps a typed pointer's pointee wherever the result is still valid.
"""

import numpy as np

from bcsurvey.analyses.spirv.pool import append
from bcsurvey.analyses.spirv.problems import FIRST_FATAL, Problem
from bcsurvey.analyses.spirv.rules import STRUCTS
from bcsurvey.analyses.spirv.state import (
    Lowerer,
    current,
    emit,
    is_done,
    plain_integer,
    report,
    require,
)
from bcsurvey.analyses.spirv.vocabulary import Need, Op, StorageClass
from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.kinds import TypeKind
from bcsurvey.graph import components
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
    pool, lowered = lowerer.pool, current(lowerer)
    storage_class, needs = _storage_class(lowerer, address_space)
    require(lowerer, needs | Need.Int8)
    if lowered.problem >= FIRST_FATAL:
        return
    pointee = kept_pointee(lowerer, lowerer.type)
    is_forward = pointee != NONE and not is_done(lowerer, pointee)
    is_kept = pointee != NONE and not is_forward and is_sound(lowerer, pointee)
    pool.references.append(lowerer.lowered[pointee].result if is_kept else plain_integer(pool, 8))
    pool.literals.append(storage_class)
    if is_forward:
        # It points to i8 until its pointee is lowered, and so must not be merged with others.
        lowered.result, lowered.innermost = len(pool.entries), pointee
        append(pool, Op.OpTypePointer, needs)
        forward = lowerer.forward.push()
        forward.result, forward.pointee = lowered.result, pointee
        return
    emit(lowerer, Op.OpTypePointer, needs)
    if is_kept:
        lowered.innermost = lowerer.lowered[pointee].innermost
        if lowerer.batch.types[pointee].kind == TypeKind.HALF and not lowerer.target.is_shader:
            pool.entries[lowered.result].needs |= Need.Float16Buffer


@kernel
def kept_pointee(lowerer: Lowerer, pointer: int) -> int:
    """The pointee of a typed pointer, unless SPIR-V cannot point to such a type."""
    batch = lowerer.batch
    if batch.types[pointer].kind != TypeKind.TYPED_POINTER or lowerer.replaces_arrays:
        return NONE
    pointee = sub_type(batch, pointer, 0)
    kind = batch.types[pointee].kind
    if kind == TypeKind.FUNCTION:
        return NONE
    if is_on_cycle(lowerer, pointer) and kind != TypeKind.TYPED_POINTER:
        # Only a pointer to a struct can be announced, and only in a kernel.
        return pointee if kind in STRUCTS and not lowerer.target.is_shader else NONE
    return pointee


@kernel
def is_on_cycle(lowerer: Lowerer, pointer: int) -> bool:
    search = lowerer.cycles
    components.explore(search, pointer, 0)
    while len(search.members) > 0:
        lowerer.is_cyclic[search.members.pop()] = True
    return lowerer.is_cyclic[pointer]


@inlined
def is_sound(lowerer: Lowerer, type_id: int) -> bool:
    return is_done(lowerer, type_id) and lowerer.lowered[type_id].problem == Problem.NONE


@kernel
def _storage_class(lowerer: Lowerer, address_space: int) -> tuple[int, int]:
    """The class of an address space, and what it needs."""
    target = lowerer.target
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
        needs = Need.FunctionPointersINTEL | Need.SPV_INTEL_function_pointers
    elif storage_class in (StorageClass.DeviceOnlyINTEL, StorageClass.HostOnlyINTEL):
        if target.enabled & Need.SPV_INTEL_usm_storage_classes:
            needs = Need.USMStorageClassesINTEL | Need.SPV_INTEL_usm_storage_classes
        else:
            storage_class = StorageClass.CrossWorkgroup
    return storage_class, needs

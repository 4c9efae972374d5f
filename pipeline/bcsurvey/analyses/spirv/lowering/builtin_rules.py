"""The rules for target extension types. The counterpart in LLVM is `SPIRV::lowerBuiltinType`."""

from enum import IntEnum

import numpy as np

from bcsurvey.analyses.spirv.lowering.pool import opcode_of
from bcsurvey.analyses.spirv.lowering.rules import lower_integer
from bcsurvey.analyses.spirv.lowering.state import (
    Lowerer,
    constant,
    current,
    emit,
    part_result,
    report,
    require,
)
from bcsurvey.analyses.spirv.names import Builtin, builtin_of
from bcsurvey.analyses.spirv.problems import Problem
from bcsurvey.analyses.spirv.vocabulary import (
    DIMS,
    IMAGE_FORMATS,
    AccessQualifier,
    Need,
    Op,
    StorageClass,
)
from bcsurvey.bitcode.access import sub_type, sub_type_count
from bcsurvey.kernels import NONE, inlined, kernel


class _Image(IntEnum):
    """The integer parameters of an image."""

    DIM = 0
    DEPTH = 1
    ARRAYED = 2
    MULTISAMPLED = 3
    SAMPLED = 4
    FORMAT = 5
    ACCESS = 6


_1D, _2D, _3D, _CUBE, _RECT, _BUFFER, _SUBPASS_DATA = range(len(DIMS))
_WITHOUT_SAMPLER = 2
_NO_ACCESS = 3
_FORMATS = len(IMAGE_FORMATS)
_IS_CORE_FORMAT = np.array(
    [
        name in ("Unknown", "Rgba8", "Rgba8Snorm", "R32f", "R32i", "R32ui")
        or (name.startswith("Rgba") and name.endswith(("f", "i")))
        for name in IMAGE_FORMATS
    ]
)
_OP_TYPE_INT = 21
_MATRIX_SCOPES = (2, 3)  # Workgroup and Subgroup.
_NUMBERS = (Op.OpTypeInt, Op.OpTypeFloat)
_BUFFER_CLASSES = (StorageClass.Uniform, StorageClass.StorageBuffer)


@kernel
def lower_builtin(lowerer: Lowerer) -> None:
    builtin = builtin_of(lowerer.batch, lowerer.type)
    if builtin == Builtin.Event:
        emit(lowerer, Op.OpTypeEvent, Need.Kernel)
    elif builtin == Builtin.DeviceEvent:
        emit(lowerer, Op.OpTypeDeviceEvent, Need.DeviceEnqueue)
    elif builtin == Builtin.Queue:
        emit(lowerer, Op.OpTypeQueue, Need.DeviceEnqueue)
    elif builtin == Builtin.ReserveId:
        emit(lowerer, Op.OpTypeReserveId, Need.Pipes)
    elif builtin == Builtin.PipeStorage:
        report(lowerer, Problem.UNDECLARED_CAPABILITY)
        emit(lowerer, Op.OpTypePipeStorage, 0)
    elif builtin == Builtin.Sampler:
        emit(lowerer, Op.OpTypeSampler, 0 if lowerer.target.is_shader else Need.ImageBasic)
    elif builtin == Builtin.Pipe:
        _append_parameter(lowerer, 0, AccessQualifier.ReadWrite)
        emit(lowerer, Op.OpTypePipe, Need.Pipes)
    elif builtin == Builtin.Padding:
        lower_integer(lowerer, 8)
    elif builtin in (NONE, Builtin.Literal) or sub_type_count(lowerer.batch, lowerer.type) == 0:
        report(lowerer, Problem.UNSUPPORTED_TYPE)
    elif builtin in (Builtin.Image, Builtin.SignedImage):
        _lower_image(lowerer, lowerer.access)
    elif builtin == Builtin.SampledImage:
        _lower_sampled_image(lowerer)
    elif builtin == Builtin.CooperativeMatrixKHR:
        _lower_matrix(lowerer)
    else:
        _lower_laid_out(lowerer, builtin)


@kernel
def lower_inline_type(lowerer: Lowerer) -> None:
    """`spirv.Type` spells out any instruction at all. Only an integer has a rule."""
    batch, width = lowerer.batch, NONE
    literal = sub_type(batch, lowerer.type, 0)
    if _parameter(lowerer, 0) == _OP_TYPE_INT and sub_type_count(batch, lowerer.type) == 2:
        row = batch.types[literal]
        if (
            builtin_of(batch, literal) == Builtin.Literal
            and row.parameters_end > row.parameters_begin
        ):
            width = batch.type_parameters[row.parameters_begin]
    if width in (8, 16, 32, 64):
        lower_integer(lowerer, width)
    else:
        report(lowerer, Problem.NO_RULE)


@kernel
def _lower_image(lowerer: Lowerer, requested_access: int) -> None:
    pool, is_shader = lowerer.pool, lowerer.target.is_shader
    pool.operands.append(part_result(lowerer, 0))
    if opcode_of(pool, pool.operands.last()) not in (Op.OpTypeVoid, Op.OpTypeInt, Op.OpTypeFloat):
        report(lowerer, Problem.BAD_PARAMETER)
    dim = _append_parameter(lowerer, _Image.DIM, _SUBPASS_DATA)
    _append_parameter(lowerer, _Image.DEPTH, 2)
    is_arrayed = _append_parameter(lowerer, _Image.ARRAYED, 1) == 1
    is_multisampled = _append_parameter(lowerer, _Image.MULTISAMPLED, 1) == 1
    is_storage = _append_parameter(lowerer, _Image.SAMPLED, 2) == _WITHOUT_SAMPLER
    image_format = _append_parameter(lowerer, _Image.FORMAT, _FORMATS - 1)

    access = _parameter(lowerer, _Image.ACCESS)
    if access != NONE and requested_access == AccessQualifier.WriteOnly:
        access = AccessQualifier.WriteOnly
    if access not in (NONE, _NO_ACCESS):
        pool.operands.append(access)
        if access > _NO_ACCESS:
            report(lowerer, Problem.BAD_PARAMETER)
        elif is_shader:
            report(lowerer, Problem.UNDECLARED_CAPABILITY)

    needs = _needs_of_dim(dim, is_storage)
    if not is_shader:
        needs |= Need.ImageReadWrite if access == AccessQualifier.ReadWrite else Need.ImageBasic
    if 0 < image_format < _FORMATS:
        if _IS_CORE_FORMAT[image_format]:
            needs |= Need.Shader
        else:
            report(lowerer, Problem.UNDECLARED_CAPABILITY)
    if is_multisampled and is_storage:
        report(lowerer, Problem.UNAVAILABLE if dim == _2D else Problem.UNDECLARED_CAPABILITY)
    if dim in (_RECT, _SUBPASS_DATA) or (dim == _CUBE and is_arrayed):
        report(lowerer, Problem.UNAVAILABLE)  # llc offers their capabilities nowhere.
    emit(lowerer, Op.OpTypeImage, needs)


@inlined
def _needs_of_dim(dim: int, is_storage: bool) -> int:
    if dim == _1D:
        return Need.Image1D if is_storage else Need.Sampled1D
    if dim == _BUFFER:
        return Need.ImageBuffer if is_storage else Need.SampledBuffer
    return Need.Shader if dim == _CUBE else 0


@kernel
def _lower_sampled_image(lowerer: Lowerer) -> None:
    _lower_image(lowerer, AccessQualifier.ReadOnly)
    if _parameter(lowerer, _Image.SAMPLED) == _WITHOUT_SAMPLER:
        report(lowerer, Problem.BAD_PARAMETER)
    lowerer.pool.operands.append(current(lowerer).result)
    emit(lowerer, Op.OpTypeSampledImage, 0)


@kernel
def _lower_matrix(lowerer: Lowerer) -> None:
    pool, component = lowerer.pool, part_result(lowerer, 0)
    if _parameter(lowerer, 3) == NONE:
        report(lowerer, Problem.NO_RULE)  # llc reads past the end of the parameters.
        return
    if opcode_of(pool, component) not in _NUMBERS or _parameter(lowerer, 0) not in _MATRIX_SCOPES:
        report(lowerer, Problem.BAD_PARAMETER)
    if lowerer.target.is_shader:
        report(lowerer, Problem.UNDECLARED_CAPABILITY)  # VulkanMemoryModel
    needs = Need.CooperativeMatrixKHR | Need.SPV_KHR_cooperative_matrix
    if current(lowerer).needs & Need.BFloat16TypeKHR:
        needs |= Need.BFloat16CooperativeMatrixKHR
    if current(lowerer).needs & Need.Int4TypeINTEL:
        needs |= Need.Int4CooperativeMatrixINTEL
    # Each constant is an instruction, so all must be made before this one's operands begin.
    scope = constant(lowerer, _parameter(lowerer, 0))
    rows = constant(lowerer, _parameter(lowerer, 1))
    columns = constant(lowerer, _parameter(lowerer, 2))
    use = constant(lowerer, _parameter(lowerer, 3))
    for reference in (component, scope, rows, columns, use):
        pool.operands.append(reference)
    emit(lowerer, Op.OpTypeCooperativeMatrixKHR, needs)


@kernel
def _lower_laid_out(lowerer: Lowerer, builtin: int) -> None:
    """A Vulkan buffer, a push constant or a layout. Their decorations are left out."""
    pool, lowered, content = lowerer.pool, current(lowerer), part_result(lowerer, 0)
    require(lowerer, Need.Shader)
    if builtin != Builtin.VulkanBuffer:
        if opcode_of(pool, content) != Op.OpTypeStruct:
            report(lowerer, Problem.BAD_PARAMETER)
        if lowerer.target.is_shader:
            lowered.result = content
    elif _parameter(lowerer, 0) in _BUFFER_CLASSES:
        pool.operands.append(content)
        emit(lowerer, Op.OpTypeStruct, 0)
        pool.operands.append(lowered.result)
        pool.operands.append(_parameter(lowerer, 0))
        emit(lowerer, Op.OpTypePointer, 0)
    else:
        report(lowerer, Problem.NO_RULE)


@kernel
def _parameter(lowerer: Lowerer, index: int) -> int:
    """An integer parameter of the current type, or NONE if it has too few."""
    row = lowerer.batch.types[lowerer.type]
    if row.parameters_begin + index >= row.parameters_end:
        return NONE
    return lowerer.batch.type_parameters[row.parameters_begin + index] & 0xFFFFFFFF


@kernel
def _append_parameter(lowerer: Lowerer, index: int, greatest: int) -> int:
    value = _parameter(lowerer, index)
    if not 0 <= value <= greatest:
        report(lowerer, Problem.BAD_PARAMETER)
    lowerer.pool.operands.append(max(value, 0))
    return value

"""One rule for each kind of plain type: what llc 22 makes of it, and what spirv-val then says.

The counterpart in LLVM is `SPIRVGlobalRegistry::createSPIRVType`. A rule runs after its parts'.
"""

from bcsurvey.analyses.spirv.lowering.pool import opcode_of
from bcsurvey.analyses.spirv.lowering.state import (
    Lowerer,
    constant,
    current,
    emit,
    lowered_of,
    part_result,
    report,
)
from bcsurvey.analyses.spirv.names import Builtin, builtin_of
from bcsurvey.analyses.spirv.problems import Problem
from bcsurvey.analyses.spirv.vocabulary import BFLOAT16_ENCODING, Need, Op
from bcsurvey.bitcode.access import sub_type, sub_type_count
from bcsurvey.bitcode.batch import Batch, Type
from bcsurvey.bitcode.kinds import TypeKind
from bcsurvey.kernels import NONE, inlined, kernel

# The universal limits of the specification.
_MOST_MEMBERS = 16_383
_MOST_PARAMETERS = 255
_DEEPEST_STRUCT = 255
_LENGTH_MASK = 0xFFFFFFFF

_WIDE_FLOATS = (TypeKind.X86_FP80, TypeKind.FP128, TypeKind.PPC_FP128)
FLOATS = (TypeKind.HALF, TypeKind.BFLOAT, TypeKind.FLOAT, TypeKind.DOUBLE, *_WIDE_FLOATS)
POINTERS = (TypeKind.POINTER, TypeKind.TYPED_POINTER)
STRUCTS = (TypeKind.STRUCT, TypeKind.LITERAL_STRUCT)


@kernel
def lower_integer(lowerer: Lowerer, width: int) -> None:
    if width == 1:
        emit(lowerer, Op.OpTypeBool, 0)
        return
    needs = 0
    if width == 4 and lowerer.target.enabled & Need.SPV_INTEL_int4:
        needs = Need.Int4TypeINTEL | Need.SPV_INTEL_int4
    elif width not in (8, 16, 32, 64):
        if width > 64 or lowerer.target.enabled & Need.SPV_ALTERA_arbitrary_precision_integers:
            needs = Need.SPV_ALTERA_arbitrary_precision_integers
            needs |= Need.ArbitraryPrecisionIntegersALTERA
        else:
            report(lowerer, Problem.INTEGER_WIDENED)
            width = 8 if width < 8 else 16 if width < 16 else 32 if width < 32 else 64
    if width in (8, 16, 64):
        needs = Need.Int8 if width == 8 else Need.Int16 if width == 16 else Need.Int64
    lowerer.pool.operands.append(width)
    lowerer.pool.operands.append(0)  # LLVM's integers have no sign.
    emit(lowerer, Op.OpTypeInt, needs)


@kernel
def lower_float(lowerer: Lowerer, kind: int) -> None:
    width, needs = 32, 0
    if kind == TypeKind.HALF:
        width, needs = 16, Need.Float16
    elif kind == TypeKind.BFLOAT:
        width, needs = 16, Need.BFloat16TypeKHR | Need.SPV_KHR_bfloat16
    elif kind == TypeKind.DOUBLE:
        width, needs = 64, Need.Float64
    elif kind != TypeKind.FLOAT:
        width = 80 if kind == TypeKind.X86_FP80 else 128
        report(lowerer, Problem.FLOAT_WIDTH)
    lowerer.pool.operands.append(width)
    if kind == TypeKind.BFLOAT:
        lowerer.pool.operands.append(BFLOAT16_ENCODING)
    emit(lowerer, Op.OpTypeFloat, needs)


@kernel
def lower_vector(lowerer: Lowerer, row: Type) -> None:
    component = part_result(lowerer, 0)
    if row.is_scalable:
        report(lowerer, Problem.SCALABLE_VECTOR)
    if row.size not in (2, 3, 4, 8, 16):
        report(lowerer, Problem.VECTOR_LENGTH)
    if opcode_of(lowerer.pool, component) == Op.OpTypePointer:
        report(lowerer, Problem.POINTER_VECTOR)
    lowerer.pool.operands.append(component)
    lowerer.pool.operands.append(row.size)
    emit(lowerer, Op.OpTypeVector, Need.Vector16 if row.size in (8, 16) else 0)


@kernel
def lower_array(lowerer: Lowerer, element: int, size: int) -> None:
    lowered, length = current(lowerer), size & _LENGTH_MASK
    lowered.is_empty_array = size == 0 or lowered_of(lowerer, element).is_empty_array
    lowered.holds_empty_array |= size == 0
    if length != size:
        report(lowerer, Problem.LENGTH_TRUNCATED)
    if length == 0 and not lowerer.target.is_shader:
        report(lowerer, Problem.ZERO_LENGTH_ARRAY)
        return
    count = constant(lowerer, length) if length else NONE
    lowerer.pool.operands.append(lowered_of(lowerer, element).result)
    if length:
        lowerer.pool.operands.append(count)
    emit(lowerer, Op.OpTypeArray if length else Op.OpTypeRuntimeArray, 0)


@kernel
def lower_struct(lowerer: Lowerer) -> None:
    batch, lowered = lowerer.batch, current(lowerer)
    if not lowerer.replaces_arrays and _is_peeled_array(batch, lowerer.type):
        array = sub_type(batch, lowerer.type, 0)
        lower_array(lowerer, sub_type(batch, array, 0), batch.types[array].size + 1)
        return
    lowered.struct_depth = _append_parts(lowerer) + 1
    if lowered.struct_depth == _DEEPEST_STRUCT + 1:
        report(lowerer, Problem.NESTED_TOO_DEEP)
    if sub_type_count(batch, lowerer.type) > _MOST_MEMBERS:
        report(lowerer, Problem.TOO_MANY_MEMBERS)
    emit(lowerer, Op.OpTypeStruct, 0)


@kernel
def lower_opaque(lowerer: Lowerer, name: int) -> None:
    batch = lowerer.batch
    if name != NONE:
        for index in range(batch.string_offsets[name], batch.string_offsets[name + 1]):
            lowerer.pool.operands.append(batch.text[index])
    emit(lowerer, Op.OpTypeOpaque, Need.Kernel)


@inlined
def lower_function(lowerer: Lowerer, row: Type) -> None:
    if sub_type_count(lowerer.batch, lowerer.type) - 1 > _MOST_PARAMETERS:
        report(lowerer, Problem.TOO_MANY_PARAMETERS)
    if _cannot_be_returned(lowerer.batch, sub_type(lowerer.batch, lowerer.type, 0)):
        report(lowerer, Problem.VECTOR_RESULT)
    if row.is_vararg:
        # fixFunctionTypeIfPtrArgs rebuilds the signature, and forgets the `...`.
        has_pointer = _has_pointer(lowerer.batch, lowerer.type)
        report(lowerer, Problem.VARIADIC_DROPPED if has_pointer else Problem.VARIADIC)
    if current(lowerer).problem != Problem.NONE or not lowerer.omits_valid_functions:
        emit_function(lowerer)


@kernel
def emit_function(lowerer: Lowerer) -> None:
    _append_parts(lowerer)
    emit(lowerer, Op.OpTypeFunction, 0)


@inlined
def _append_parts(lowerer: Lowerer) -> int:
    """Makes the current type's parts operands, and says how deep structs nest in them."""
    graph, depth = lowerer.batch.type_graph, 0
    for edge in range(graph.offsets[lowerer.type], graph.offsets[lowerer.type + 1]):
        part = lowered_of(lowerer, graph.targets[edge])
        lowerer.pool.operands.append(part.result)
        depth = max(depth, part.struct_depth)
    return depth


@inlined
def _cannot_be_returned(batch: Batch, result: int) -> bool:
    """Whether it is a vector that `getVectorTypeBreakdown` cannot cut into registers."""
    vector = batch.types[result]
    if vector.kind != TypeKind.VECTOR:
        return False
    component = batch.types[sub_type(batch, result, 0)]
    if vector.is_scalable or component.kind in _WIDE_FLOATS:
        return True
    is_one_i128 = vector.size == 1 and component.size == 128
    has_machine_type = component.size in (1, 8, 16, 32, 64) or is_one_i128
    return component.kind == TypeKind.INTEGER and not has_machine_type


@kernel
def _has_pointer(batch: Batch, signature: int) -> bool:
    has_pointer = False
    for position in range(sub_type_count(batch, signature)):
        has_pointer |= batch.types[sub_type(batch, signature, position)].kind in POINTERS
    return has_pointer


@inlined
def _is_peeled_array(batch: Batch, struct: int) -> bool:
    """Whether it is HLSL's `{ [N x <{ T, padding }>], T }`, as in `matchPeeledArrayPattern`."""
    array = sub_type(batch, struct, 0)
    if sub_type_count(batch, struct) != 2 or batch.types[array].kind != TypeKind.ARRAY:
        return False
    padded = sub_type(batch, array, 0)
    return (
        batch.types[padded].kind in STRUCTS
        and sub_type_count(batch, padded) == 2
        and sub_type(batch, padded, 0) == sub_type(batch, struct, 1)
        and builtin_of(batch, sub_type(batch, padded, 1)) == Builtin.Padding
    )

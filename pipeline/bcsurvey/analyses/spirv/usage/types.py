"""Finds the types that each function and variable makes llc lower.

A declaration that nothing calls uses no type. Some uses have problems that the type alone has not.
"""

from bcsurvey.analyses.spirv.callees import Check
from bcsurvey.analyses.spirv.lowering.pointer_rules import CONSTANT_SPACE
from bcsurvey.analyses.spirv.lowering.state import lowered_of, problem_of_needing
from bcsurvey.analyses.spirv.problems import Problem
from bcsurvey.analyses.spirv.usage.ledger import (
    Uses,
    blame_use,
    newness,
    pointer_key,
    use,
    use_legalized,
    use_needing,
    use_new,
)
from bcsurvey.analyses.spirv.vocabulary import FUNCTION_POINTERS, Need
from bcsurvey.bitcode.access import sub_type, sub_type_count
from bcsurvey.bitcode.batch import INDIRECT_CALL, Global, Instruction
from bcsurvey.bitcode.ir_access import operand_count
from bcsurvey.bitcode.kinds import Opcode, TypeKind
from bcsurvey.bitcode.properties import Cast
from bcsurvey.kernels import NONE, inlined, kernel
from bcsurvey.kernels.hashing import map_get
from bcsurvey.models.attribute_lists import sum_of

_THROUGH_MEMORY = (Opcode.ALLOCA, Opcode.LOAD, Opcode.STORE, Opcode.GETELEMENTPTR)
_MOST_SHADER_LANES = 4
_SPLIT_IN_SHADERS = (
    *(Opcode.LOAD, Opcode.STORE, Opcode.UNARY, Opcode.BINARY, Opcode.FREEZE),
    *(Opcode.SHUFFLEVECTOR, Opcode.EXTRACTELEMENT, Opcode.INSERTELEMENT),
)
_NO_VALUES = (TypeKind.METADATA, TypeKind.TOKEN)


@kernel
def use_instruction(uses: Uses, instruction: Instruction) -> None:
    """For any but a call."""
    result, operand = instruction.type, instruction.operand_type
    is_split = instruction.opcode in _SPLIT_IN_SHADERS or (
        instruction.opcode == Opcode.CAST
        and uses.batch.operations[uses.instruction].subcode == Cast.BITCAST
    )
    if uses.plain.target.is_shader and is_split:
        result, operand = _split(uses, result), _split(uses, operand)
    _use_value(uses, result, Opcode.UNKNOWN)
    _use_value(uses, operand, instruction.opcode)


@inlined
def _split(uses: Uses, type_id: int) -> int:
    """The component of a vector that llc cuts into shorter ones, or else the type itself."""
    if type_id == NONE or uses.batch.types[type_id].kind != TypeKind.VECTOR:
        return type_id
    is_long = uses.batch.types[type_id].size > _MOST_SHADER_LANES
    return sub_type(uses.batch, type_id, 0) if is_long else type_id


@kernel
def use_variable(uses: Uses, variable: Global) -> None:
    content, lowerer = variable.value_type, uses.plain
    row = uses.batch.types[content]
    if variable.is_definition and row.kind == TypeKind.VECTOR and row.size == 1:  # A scalar to llc.
        content = sub_type(uses.batch, content, 0)
    if lowered_of(lowerer, content).holds_empty_array and not lowerer.target.is_shader:
        use_legalized(uses, content)
    else:
        _use_value(uses, content, Opcode.STORE)
    pointer = map_get(uses.pointers, pointer_key(NONE, variable.address_space))
    if pointer == NONE:
        pointer = map_get(uses.pointers, pointer_key(variable.value_type, variable.address_space))
    use(uses, pointer)


@inlined
def _use_value(uses: Uses, type_id: int, opcode: int) -> None:
    if not newness(uses, type_id):
        return
    lowerer, row = uses.plain, uses.batch.types[type_id]
    is_indexed = opcode == Opcode.GETELEMENTPTR
    if row.kind == TypeKind.HALF and opcode in _THROUGH_MEMORY:
        uses.needs |= Need.Float16Buffer
    if not lowered_of(lowerer, type_id).is_empty_array or row.kind != TypeKind.ARRAY:
        use_new(uses, type_id)
    elif is_indexed and row.size == 0:  # As in `simplifyZeroLengthArrayGepInst`.
        use(uses, sub_type(uses.batch, type_id, 0))
    elif is_indexed or lowerer.target.is_shader:
        use_new(uses, type_id)
    else:
        use_legalized(uses, type_id)


@inlined
def use_call(uses: Uses, call: Instruction, check: int) -> None:
    batch, signature = uses.batch, call.operand_type
    is_vararg = batch.types[signature].is_vararg
    if call.callee == INDIRECT_CALL:
        use_needing(uses, signature, FUNCTION_POINTERS, Problem.INDIRECT_CALL)
        if is_vararg:
            blame_use(uses, signature, Problem.VARIADIC)
    elif check == Check.SPLIT and uses.plain.target.is_shader:
        use(uses, _split(uses, call.type))
    elif call.callee < 0 or batch.globals[call.callee].is_intrinsic:
        _use_arguments(uses, signature)
    elif is_vararg and check == Check.PRINTF and _has_printf_instruction(uses, signature):
        _use_arguments(uses, signature)
        if batch.types[sub_type(batch, signature, 1)].size != CONSTANT_SPACE:
            needs = Need.SPV_EXT_relaxed_printf_string_address_space
            uses.needs |= needs
            if problem_of_needing(uses.plain.target, needs) != Problem.NONE:
                use_needing(uses, signature, needs, Problem.PRINTF_FORMAT)
    else:
        use(uses, signature)
        if operand_count(batch, uses.instruction) > sub_type_count(batch, signature):
            blame_use(uses, signature, Problem.VARIADIC_CALL)


@inlined
def _has_printf_instruction(uses: Uses, signature: int) -> bool:
    """OpenCL's printf is an instruction, and so needs no function type."""
    return not uses.plain.target.is_shader and sub_type_count(uses.batch, signature) > 1


@inlined
def use_signature(uses: Uses, function: Global) -> None:
    use(uses, function.value_type)
    if sum_of(uses.typed_attributes, function.attributes):
        _use_attributes(uses, function.attributes)


@kernel
def _use_attributes(uses: Uses, attribute_list: int) -> None:
    batch, lists = uses.batch, uses.batch.attribute_lists
    for edge in range(lists.offsets[attribute_list], lists.offsets[attribute_list + 1]):
        if uses.typed_attributes.of_group[lists.targets[edge]]:
            group = batch.attribute_groups[lists.targets[edge]]
            for index in range(group.attributes_begin, group.attributes_end):
                use(uses, batch.attributes[index].type)


@kernel
def _use_arguments(uses: Uses, signature: int) -> None:
    """For a call that becomes instructions."""
    for position in range(sub_type_count(uses.batch, signature)):
        part = sub_type(uses.batch, signature, position)
        if uses.batch.types[part].kind not in _NO_VALUES:
            use(uses, part)

"""The rules for constants, which llc mostly gets wrong when they hold an address."""

from enum import IntFlag, auto

from bcsurvey.analyses.spirv.code.state import Visit, block, refer
from bcsurvey.analyses.spirv.lowering.state import lowered_of
from bcsurvey.analyses.spirv.problems import Problem
from bcsurvey.analyses.spirv.vocabulary import Need
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.ir_access import constant_of, constant_part, global_of, part_count
from bcsurvey.bitcode.kinds import GlobalKind, Opcode, TypeKind, ValueKind
from bcsurvey.bitcode.properties import Cast
from bcsurvey.kernels import NONE, inlined, kernel

_SCALARS = (TypeKind.INTEGER, TypeKind.POINTER, TypeKind.TYPED_POINTER)


class _Trait(IntFlag):
    """What a constant is or holds."""

    IS_SEEN = auto()
    FUNCTION = auto()
    BLOCK = auto()
    VARIABLE = auto()
    PRIVATE = auto()  # A variable of address space 0, which llc declares inside functions.
    FOLDED_PRIVATE = auto()  # One in a constant that stays a constant, even as an operand.
    CAST = auto()  # A variable's address, cast to another space.
    MEMBER = auto()  # A variable's address in an aggregate.


@kernel
def judge_operand(visit: Visit, value: int, opcode: int) -> None:
    """For a global or a constant with parts."""
    traits, named = _traits(visit, value), _base(visit.batch, value)
    if opcode == Opcode.COMPARE and named == global_of(visit.batch, value) != NONE:
        traits &= ~_Trait.FUNCTION  # llc compares integers.
    if opcode == Opcode.CAST and traits & _Trait.PRIVATE and _is_address_to_integer(visit):
        traits |= _Trait.FOLDED_PRIVATE
    _judge(visit, traits, named)
    if named != NONE and visit.batch.globals[named].kind == GlobalKind.VARIABLE:
        refer(visit, named)


@kernel
def judge_initializer(visit: Visit, value: int) -> None:
    traits = _traits(visit, value)
    _judge(visit, traits | (_Trait.FOLDED_PRIVATE if traits & _Trait.PRIVATE else 0), NONE)
    if traits & _Trait.CAST:
        block(visit, Problem.CAST_IN_INITIALIZER, NONE)


@inlined
def _judge(visit: Visit, traits: int, named: int) -> None:
    if traits & _Trait.FUNCTION:
        # With the extension llc has an instruction for it, but often gives that the wrong type.
        is_possible = visit.uses.plain.target.enabled & Need.SPV_INTEL_function_pointers
        block(visit, Problem.NO_RULE if is_possible else Problem.FUNCTION_ADDRESS, named)
    if traits & _Trait.BLOCK:
        block(visit, Problem.BLOCK_ADDRESS, NONE)
    if traits & _Trait.FOLDED_PRIVATE:
        block(visit, Problem.PRIVATE_ADDRESS, named)
    elif traits & _Trait.MEMBER and not traits & _Trait.CAST:
        block(visit, Problem.ADDRESS_IN_AGGREGATE, NONE)


@inlined
def _is_address_to_integer(visit: Visit) -> bool:
    return visit.batch.operations[visit.uses.instruction].subcode == Cast.PTRTOINT


@inlined
def _base(batch: Batch, value: int) -> int:
    """The global that a constant is, or is one step from; or NONE."""
    is_expression = batch.values[value].kind == ValueKind.EXPRESSION
    return global_of(batch, constant_part(batch, value, 0) if is_expression else value)


@inlined
def _traits(visit: Visit, value: int) -> int:
    if not visit.traits[value - visit.values_begin]:
        _find_traits(visit, value)
    return visit.traits[value - visit.values_begin]


@kernel
def _find_traits(visit: Visit, root: int) -> None:
    """Parts first. A constant waits for them as `~value`; one that holds itself adds nothing."""
    batch, pending, begin = visit.batch, visit.pending, visit.values_begin
    depth = len(pending)
    pending.append(root)
    while len(pending) > depth:
        value = pending.pop()
        if value < 0:
            visit.traits[~value - begin] |= _traits_of_parts(visit, ~value)
        elif not visit.traits[value - begin]:
            visit.traits[value - begin] = _Trait.IS_SEEN | _own_traits(visit, value)
            if part_count(batch, value) and batch.values[value].kind != ValueKind.BLOCK_ADDRESS:
                pending.append(~value)
                for index in range(part_count(batch, value)):
                    pending.append(constant_part(batch, value, index))


@inlined
def _own_traits(visit: Visit, value: int) -> int:
    batch, row = visit.batch, visit.batch.values[value]
    if row.type != NONE and batch.types[row.type].kind in _SCALARS:
        visit.uses.needs |= lowered_of(visit.uses.plain, row.type).needs
    if row.kind == ValueKind.BLOCK_ADDRESS:
        return _Trait.BLOCK
    if row.kind != ValueKind.GLOBAL:
        return 0
    named = batch.globals[row.payload]
    if batch.types[named.value_type].kind == TypeKind.FUNCTION:
        return _Trait.FUNCTION
    return _Trait.VARIABLE | (_Trait.PRIVATE if named.address_space == 0 else 0)


@inlined
def _traits_of_parts(visit: Visit, value: int) -> int:
    batch, traits = visit.batch, 0
    for index in range(part_count(batch, value)):
        part = constant_part(batch, value, index)
        traits |= visit.traits[part - visit.values_begin]
        if visit.uses.instruction == NONE and global_of(batch, part) == visit.uses.user:
            block(visit, Problem.SELF_REFERENCE, NONE)
    constant = batch.constants[constant_of(batch, value)]
    is_cast = constant.opcode == Opcode.CAST
    if is_cast and constant.subcode == Cast.ADDRSPACECAST:  # llc goes by way of the generic space.
        visit.uses.needs |= Need.GenericPointer
    if traits & _Trait.VARIABLE:
        if batch.values[value].kind == ValueKind.AGGREGATE:
            traits |= _Trait.MEMBER
        elif is_cast and constant.subcode == Cast.ADDRSPACECAST:
            traits |= _Trait.CAST
    is_address = constant.opcode == Opcode.GETELEMENTPTR or (
        is_cast and constant.subcode in (Cast.BITCAST, Cast.ADDRSPACECAST)
    )
    return traits | (_Trait.FOLDED_PRIVATE if traits & _Trait.PRIVATE and not is_address else 0)

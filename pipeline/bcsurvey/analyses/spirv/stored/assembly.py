"""Instructions as objects and as SPIR-V assembly. This loads no kernel."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice

from bcsurvey.analyses.spirv.vocabulary import (
    DIMS,
    ENCODINGS,
    IMAGE_FORMATS,
    NEEDS_SHIFT,
    PACKED_BIT,
    AccessQualifier,
    Op,
    StorageClass,
    capability_names,
    extension_names,
)
from bcsurvey.printable import printable

_OWN_CAPABILITIES = {"spirv64": ("Kernel", "Addresses", "Linkage"), "vulkan": ("Shader", "Linkage")}
_MEMORY_MODELS = {"spirv64": "Physical64 OpenCL", "vulkan": "Logical GLSL450"}

_IDS_BEFORE_LITERALS = {
    **dict.fromkeys((Op.OpTypeInt, Op.OpTypeFloat, Op.OpTypePipe), 0),
    **dict.fromkeys((Op.OpTypeVector, Op.OpTypePointer, Op.OpTypeImage), 1),
    **dict.fromkeys((Op.G_CONSTANT, Op.OpConstant), 1),
}

_ACCESS = {access.value: access.name for access in AccessQualifier}
_STORAGE = {storage.value: storage.name for storage in StorageClass}
_ENUMERANTS: dict[tuple[Op, int], Mapping[int, str]] = {
    (Op.OpTypeFloat, 1): dict(enumerate(ENCODINGS)),
    (Op.OpTypePointer, 0): _STORAGE,
    (Op.OpTypeForwardPointer, 0): _STORAGE,
    (Op.OpTypePipe, 0): _ACCESS,
    (Op.OpTypeImage, 0): dict(enumerate(DIMS)),
    (Op.OpTypeImage, 5): dict(enumerate(IMAGE_FORMATS)),
    (Op.OpTypeImage, 6): _ACCESS,
}
"""The literals that are written as words, by opcode and position."""


@dataclass(frozen=True)
class Instruction:
    """A type, a constant or a forward pointer. As text it is one line of assembly."""

    result_id: int
    opcode: Op
    references: tuple[int, ...] = ()  # The operands that are ids,
    literals: tuple[int, ...] = ()  # and the others.
    name: str = ""  # Of an opaque type.
    is_packed: bool = False
    needs: int = 0  # Need

    def __str__(self) -> str:
        ids = [f"%{reference}" for reference in self.references]
        literals = [
            _ENUMERANTS.get((self.opcode, position), {}).get(literal, str(literal))
            for position, literal in enumerate(self.literals)
        ]
        match self.opcode:
            case Op.OpTypeForwardPointer:
                return f"{self.opcode.name} %{self.result_id} {literals[0]}"
            case Op.OpTypePointer:
                operands = literals + ids
            case Op.OpTypeOpaque:
                operands = [_quoted(self.name)]
            case _:
                operands = ids + literals
        return " ".join([f"%{self.result_id} = {self.opcode.name}", *operands])


@dataclass(frozen=True)
class SpirvType:
    """A handle to an instruction that defines a type. Any other instruction is a TypeError."""

    instruction: Instruction

    def __post_init__(self) -> None:
        if not (isinstance(self.instruction, Instruction) and self.instruction.opcode.defines_type):
            raise TypeError(f"`{self.instruction}` does not define a type")


def unpack(packed: bytes) -> dict[int, Instruction]:
    """The instructions that `packing.pack` wrote, by id."""
    numbers = _leb128_numbers(packed)
    heads = [(next(numbers), next(numbers)) for _ in range(next(numbers))]
    return {
        result: _instruction(result, head, tuple(islice(numbers, count)))
        for result, (head, count) in enumerate(heads)
    }


def _instruction(result: int, head: int, operands: tuple[int, ...]) -> Instruction:
    opcode, needs = Op(head % PACKED_BIT), head >> NEEDS_SHIFT
    if opcode == Op.OpTypeOpaque:
        name = bytes(operands).decode(errors="backslashreplace")
        return Instruction(result, opcode, name=name, needs=needs)
    ids = _IDS_BEFORE_LITERALS.get(opcode, len(operands))
    is_packed = bool(head & PACKED_BIT)
    return Instruction(result, opcode, operands[:ids], operands[ids:], "", is_packed, needs)


def _leb128_numbers(packed: bytes) -> Iterator[int]:
    number = shift = 0
    for byte in packed:
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            yield number
            number = shift = 0


def definition(instructions: Mapping[int, Instruction], *roots: int) -> list[Instruction]:
    """The instructions that some types take, in an order that SPIR-V accepts."""
    reached, pending = set(roots), list(roots)
    while pending:
        unseen = set(instructions[pending.pop()].references) - reached
        reached |= unseen
        pending += unseen
    return list(_with_forward_pointers([instructions[result] for result in sorted(reached)]))


def _with_forward_pointers(instructions: list[Instruction]) -> Iterator[Instruction]:
    """Announces each pointer that precedes its pointee, and defines it after that."""
    waiting = defaultdict(list)
    for instruction in instructions:
        pointee = max(instruction.references, default=instruction.result_id)
        if pointee > instruction.result_id:
            waiting[pointee].append(instruction)
            yield replace(instruction, opcode=Op.OpTypeForwardPointer, references=())
        else:
            yield instruction
            yield from waiting.pop(instruction.result_id, ())


def module_text(instructions: list[Instruction], environment: str, names: Mapping[int, str]) -> str:
    """A whole module that defines the instructions. `names` labels some of their ids."""
    needs = 0
    for instruction in instructions:
        needs |= instruction.needs
    ids = dict.fromkeys(instruction.result_id for instruction in instructions)
    lines = [
        *(f"OpCapability {name}" for name in _OWN_CAPABILITIES[environment]),
        *(f"OpCapability {name}" for name in capability_names(needs)),
        *(f"OpExtension {_quoted(name)}" for name in extension_names(needs)),
        f"OpMemoryModel {_MEMORY_MODELS[environment]}",
        *(f"OpName %{result} {_quoted(names[result])}" for result in ids if result in names),
        *(f"OpDecorate %{packed.result_id} CPacked" for packed in instructions if packed.is_packed),
        *map(str, instructions),
    ]
    return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    return '"' + printable(text).replace("\\", "\\\\").replace('"', '\\"') + '"'

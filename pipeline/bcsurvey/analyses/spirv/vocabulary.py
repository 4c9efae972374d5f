"""SPIR-V's own terms: instructions, their operands, and what they need. This loads no kernel."""

import functools
import operator
from collections.abc import Iterable
from enum import IntEnum, IntFlag, auto


class Op(IntEnum):
    """The instructions that lowering makes."""

    G_CONSTANT = 0  # Generic machine IR, which is no SPIR-V yet.
    OpConstant = auto()
    OpTypeForwardPointer = auto()  # It announces a type, and defines none.
    OpTypeVoid = auto()
    OpTypeBool = auto()
    OpTypeInt = auto()
    OpTypeFloat = auto()
    OpTypeVector = auto()
    OpTypeArray = auto()
    OpTypeRuntimeArray = auto()
    OpTypeStruct = auto()
    OpTypeOpaque = auto()
    OpTypePointer = auto()
    OpTypeFunction = auto()
    OpTypeImage = auto()
    OpTypeSampler = auto()
    OpTypeSampledImage = auto()
    OpTypeEvent = auto()
    OpTypeDeviceEvent = auto()
    OpTypeReserveId = auto()
    OpTypeQueue = auto()
    OpTypePipe = auto()
    OpTypePipeStorage = auto()
    OpTypeCooperativeMatrixKHR = auto()

    @property
    def defines_type(self) -> bool:
        return self >= Op.OpTypeVoid


# The head of a stored instruction is its opcode, this bit, and its needs.
PACKED_BIT = 1 << 5
NEEDS_SHIFT = 6


class Stage(IntEnum):
    """Which side of instruction selection asks for a type. It decides the form of constants."""

    BEFORE_SELECTION = Op.G_CONSTANT
    AFTER_SELECTION = Op.OpConstant


class AccessQualifier(IntEnum):
    ReadOnly = 0
    WriteOnly = 1
    ReadWrite = 2


class StorageClass(IntEnum):
    UniformConstant = 0
    Input = 1
    Uniform = 2
    Output = 3
    Workgroup = 4
    CrossWorkgroup = 5
    Private = 6
    Function = 7
    Generic = 8
    PushConstant = 9
    StorageBuffer = 12
    CodeSectionINTEL = 5605
    DeviceOnlyINTEL = 5936
    HostOnlyINTEL = 5937


BFLOAT16_ENCODING = 0
ENCODINGS = ("BFloat16KHR",)
DIMS = ("1D", "2D", "3D", "Cube", "Rect", "Buffer", "SubpassData")
IMAGE_FORMATS = (
    *("Unknown", "Rgba32f", "Rgba16f", "R32f", "Rgba8", "Rgba8Snorm", "Rg32f", "Rg16f"),
    *("R11fG11fB10f", "R16f", "Rgba16", "Rgb10A2", "Rg16", "Rg8", "R16", "R8", "Rgba16Snorm"),
    *("Rg16Snorm", "Rg8Snorm", "R16Snorm", "R8Snorm", "Rgba32i", "Rgba16i", "Rgba8i", "R32i"),
    *("Rg32i", "Rg16i", "Rg8i", "R16i", "R8i", "Rgba32ui", "Rgba16ui", "Rgba8ui", "R32ui"),
    *("Rgb10a2ui", "Rg32ui", "Rg16ui", "Rg8ui", "R16ui", "R8ui"),
)


class Need(IntFlag):
    """A capability or an extension."""

    Kernel = auto()
    Shader = auto()
    Int8 = auto()
    Int16 = auto()
    Int64 = auto()
    Float16 = auto()
    Float16Buffer = auto()
    Float64 = auto()
    Vector16 = auto()
    GenericPointer = auto()
    Pipes = auto()
    DeviceEnqueue = auto()
    ImageBasic = auto()
    ImageReadWrite = auto()
    Sampled1D = auto()
    Image1D = auto()
    SampledBuffer = auto()
    ImageBuffer = auto()
    ArbitraryPrecisionIntegersALTERA = auto()
    Int4TypeINTEL = auto()
    BFloat16TypeKHR = auto()
    CooperativeMatrixKHR = auto()
    BFloat16CooperativeMatrixKHR = auto()
    Int4CooperativeMatrixINTEL = auto()
    FunctionPointersINTEL = auto()
    USMStorageClassesINTEL = auto()

    SPV_ALTERA_arbitrary_precision_integers = auto()
    SPV_EXT_relaxed_printf_string_address_space = auto()
    SPV_INTEL_function_pointers = auto()
    SPV_INTEL_int4 = auto()
    SPV_INTEL_usm_storage_classes = auto()
    SPV_KHR_bfloat16 = auto()
    SPV_KHR_cooperative_matrix = auto()

    # What only code needs. Stored runs hold the bits above, so new ones go last.
    LiteralSampler = auto()
    Groups = auto()
    Int64Atomics = auto()
    AtomicFloat32AddEXT = auto()
    AtomicFloat64AddEXT = auto()
    AtomicFloat32MinMaxEXT = auto()
    AtomicFloat64MinMaxEXT = auto()
    VariableLengthArrayINTEL = auto()
    AsmINTEL = auto()
    BitInstructions = auto()
    SPV_EXT_shader_atomic_float_add = auto()
    SPV_EXT_shader_atomic_float_min_max = auto()
    SPV_INTEL_inline_assembly = auto()
    SPV_INTEL_variable_length_array = auto()
    SPV_KHR_bit_instructions = auto()


_NAMES = {need: name for name, need in Need.__members__.items()}
EXTENSIONS = sum(need for need, name in _NAMES.items() if name.startswith("SPV_"))
FUNCTION_POINTERS = Need.FunctionPointersINTEL | Need.SPV_INTEL_function_pointers

_ONLY_FOR_KERNELS = (
    Need.Kernel
    | Need.Float16Buffer
    | Need.Vector16
    | Need.GenericPointer
    | Need.Pipes
    | Need.DeviceEnqueue
    | Need.ImageBasic
    | Need.ImageReadWrite
    | Need.SPV_ALTERA_arbitrary_precision_integers
    | Need.SPV_EXT_relaxed_printf_string_address_space
    | Need.SPV_INTEL_function_pointers
    | Need.SPV_INTEL_inline_assembly
    | Need.SPV_INTEL_int4
    | Need.SPV_INTEL_variable_length_array
    | Need.SPV_INTEL_usm_storage_classes
)
AVAILABLE = {"spirv64": ~Need.Shader, "vulkan": ~_ONLY_FOR_KERNELS}
"""What llc will declare in each environment."""

_IMPLIES = {
    Need.ImageReadWrite: Need.ImageBasic,
    Need.Int64Atomics: Need.Int64,
    Need.Image1D: Need.Sampled1D,
    Need.ImageBuffer: Need.SampledBuffer,
    Need.BFloat16CooperativeMatrixKHR: Need.BFloat16TypeKHR | Need.CooperativeMatrixKHR,
    Need.Int4CooperativeMatrixINTEL: Need.Int4TypeINTEL | Need.CooperativeMatrixKHR,
}


def needs_named(names: Iterable[str]) -> int:
    """A name that no rule knows is ignored."""
    return functools.reduce(operator.or_, (Need.__members__.get(name, 0) for name in names), 0)


def capability_names(needs: int) -> tuple[str, ...]:
    """The fewest that give all of `needs`, without the one that every module declares."""
    implied = Need.Kernel | Need.Shader
    for need, others in _IMPLIES.items():
        if needs & need:
            implied |= others
    return _names(needs & ~EXTENSIONS & ~int(implied))


def extension_names(needs: int) -> tuple[str, ...]:
    return _names(needs & EXTENSIONS)


def _names(needs: int) -> tuple[str, ...]:
    return tuple(_NAMES[need] for need in Need(needs))

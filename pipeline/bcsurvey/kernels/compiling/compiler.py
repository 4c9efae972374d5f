"""Compiles an entry and the kernels it calls into one object file.

numba turns each kernel into LLVM IR. Left alone it would also optimise and assemble each one,
again for every caller; here LLVM runs once per entry, which is several times quicker.
"""

import contextlib
import enum
import functools
import gc
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from llvmlite.ir import ConditionalBranch
from numba.core import callconv, compiler, ir, typed_passes, types, untyped_passes
from numba.core.cgutils import normalize_ir_text
from numba.core.codegen import CodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.registry import cpu_target
from numba.core.typing.templates import make_concrete_template
from numba.extending import typeof_impl

from bcsurvey.kernels.compiling import intrinsics  # noqa: F401  Importing it registers them.
from bcsurvey.kernels.compiling.inference import TYPING
from bcsurvey.kernels.compiling.lowering import numba_type
from bcsurvey.kernels.compiling.tables import Table
from bcsurvey.kernels.functions import Kernel
from bcsurvey.kernels.target import target_machine

_KERNEL_PREFIX = "_ZN8bcsurvey"  # As numba mangles names.
_RUNTIME = ("llvm.", "PyMem_RawRealloc")


def compile_entry(entry: Kernel, symbol: str) -> bytes:
    with global_compiler_lock, _without_garbage_collection():
        compiled = _translate(entry)
        module = _linked(compiled.library)
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration:
            value.linkage = llvm.Linkage.internal
    function = module.get_function(compiled.fndesc.llvm_func_name)
    function.name, function.linkage = symbol, llvm.Linkage.external

    machine = target_machine()
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.slp_vectorization = True
    # Kernels wait for memory and for mispredicted branches, so unrolling would only be slow to do.
    tuning.loop_unrolling = tuning.loop_interleaving = False
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
    for value in (*module.functions, *module.global_variables):
        if value.is_declaration and not value.name.startswith(_RUNTIME):
            raise TypeError(f"{entry.function.__name__} needs {value.name} from numba's runtime")
    return bytes(machine.emit_object(module))


@functools.cache
def _translate(kernel: Kernel) -> Any:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt = False
    flags.error_model = "numpy"
    flags.forceinline = kernel.always_inline
    parameters, result = kernel.signature
    target = cpu_target.target_context.subtarget(typing_context=TYPING)
    compiled = compiler.compile_extra(
        TYPING,
        target,
        kernel.function,
        args=tuple(map(numba_type, parameters)),
        return_type=numba_type(result),
        flags=flags,
        locals={},
        library=_Unlinked(target.codegen(), kernel.function.__name__),
        pipeline_class=_Pipeline,
    )
    if kernel.is_cold:
        (module,) = compiled.library.modules
        for attribute in ("cold", "noinline"):
            module.get_function(compiled.fndesc.llvm_func_name).add_function_attribute(attribute)
    return compiled


@typeof_impl.register(Kernel)
@functools.cache
def _type_of_kernel(kernel: Kernel, _context: Any) -> Any:
    compiled = _translate(kernel)
    cpu_target.target_context.insert_user_function(kernel, compiled.fndesc, [compiled.library])
    name = kernel.function.__name__
    return types.Function(make_concrete_template(name, kernel, [compiled.signature]))


class _Unlinked(CodeLibrary):
    """A kernel's IR as numba wrote it, and the libraries of its callees."""

    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.modules: list[llvm.ModuleRef] = []
        self.callees: dict[Any, None] = {}

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            _let_integers_wrap(function)
            _leave_results_unset(function)
            _expect_no_error(function)
        self.modules.append(llvm.parse_assembly(normalize_ir_text(str(module))))

    def add_linking_library(self, library: Any) -> None:
        self.callees[library] = None

    def finalize(self) -> None:
        self._finalized = True

    get_function = get_llvm_str = get_asm_str = None  # Abstract, and never asked for.


def _let_integers_wrap(function: Any) -> None:
    """numba promises LLVM that signed arithmetic never overflows, but hashes rely on it."""
    for block in function.blocks:
        for instruction in block.instructions:
            if "nsw" in instruction.flags:
                instruction.flags.remove("nsw")


def _leave_results_unset(function: Any) -> None:
    """numba zeroes the places for each call's result and exception, even for a call not made."""
    places = {
        id(place)
        for block in function.blocks
        for call in block.instructions
        if call.opname == "call" and call.callee.name.startswith(_KERNEL_PREFIX)
        for place in call.args[:2]
    }
    for block in function.blocks if places else ():
        block.instructions[:] = [
            each
            for each in block.instructions
            if each.opname != "store" or id(each.operands[1]) not in places
        ]


def _expect_no_error(function: Any) -> None:
    """LLVM would take a branch to a `raise` for as likely as any other."""
    for branch in (block.terminator for block in function.blocks):
        if isinstance(branch, ConditionalBranch):
            ends = [block.terminator for block in branch.operands[1:]]
            raises = [
                getattr(end, "return_value", None) is callconv.RETCODE_USEREXC for end in ends
            ]
            if any(raises):
                branch.set_weights([1 if is_error else 2000 for is_error in raises])


def _linked(root: _Unlinked) -> llvm.ModuleRef:
    whole = llvm.parse_assembly("")
    libraries = [root]
    for library in libraries:
        if isinstance(library, _Unlinked):
            libraries += [callee for callee in library.callees if callee not in libraries]
            modules = library.modules
        else:  # One of numba's own functions, such as `min`.
            modules = [library._get_module_for_linking()]
        for module in modules:
            whole.link_in(module, preserve=True)
    return whole


@contextlib.contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """numba makes millions of objects, and collecting among them takes a fifth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@register_pass(mutates_CFG=False, analysis_only=False)
class _FoldConstants(FunctionPass):
    """Makes `NONE` or `Kind.TUPLE` a plain integer, and an array a table."""

    _name = "bcsurvey_fold_constants"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        known: dict[str, Any] = {}
        for block in state.func_ir.blocks.values():
            for assignment in block.find_insts(ir.Assign):
                value = self._value(assignment.value, known)
                if isinstance(value, ModuleType | enum.EnumType):
                    known[assignment.target.name] = value
                if isinstance(value, int):
                    assignment.value = ir.Const(_plain(value), assignment.loc)
                elif isinstance(value, tuple) and all(isinstance(part, int) for part in value):
                    assignment.value = ir.Const(tuple(map(_plain, value)), assignment.loc)
                elif isinstance(value, np.ndarray):
                    assignment.value = ir.Global("table", Table(value), assignment.loc)
                elif isinstance(value, enum.EnumType):
                    assignment.value = ir.Const(None, assignment.loc)
        return True

    @staticmethod
    def _value(expression: Any, known: dict[str, Any]) -> Any:
        if isinstance(expression, ir.Global):
            return expression.value
        if isinstance(expression, ir.Expr) and expression.op == "getattr":
            owner = known.get(expression.value.name)
            return None if owner is None else getattr(owner, expression.attr)
        return None


def _plain(number: int) -> int:
    return int(number) if isinstance(number, enum.Enum) else number


class _Pipeline(compiler.CompilerBase):
    """numba's pipeline, less the passes for features that kernels do not use."""

    def define_pipelines(self) -> list[PassManager]:
        passes = PassManager("bcsurvey")
        for step in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            _FoldConstants,
            untyped_passes.IRProcessing,
            untyped_passes.GenericRewrites,
            typed_passes.NopythonTypeInference,
            typed_passes.NativeLowering,
            typed_passes.NoPythonBackend,
        ):
            passes.add_pass(step, step.name())
        passes.finalize()
        return [passes]

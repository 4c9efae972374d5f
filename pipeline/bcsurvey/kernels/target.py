"""What kernels are compiled for."""

import functools
import os

import llvmlite.binding as llvm

CHECKS_BOUNDS = os.environ.get("BCSURVEY_CHECK_BOUNDS") == "1"


def target_machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    cpu, features = processor()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(cpu, features, opt=2, codemodel="jitdefault", jit=True)


@functools.cache
def processor() -> tuple[str, str]:
    """The name and the features of this machine's CPU."""
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()

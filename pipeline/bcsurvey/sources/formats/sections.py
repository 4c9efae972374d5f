"""The sections of an object file that hold bitcode or lead to it."""

import re
from typing import NamedTuple

from bcsurvey.sources.region import Region

BITCODE = (".llvmbc", ".llvm.lto")
BITCODE_PATHS = ".llvm_bc"  # Of wllvm and gllvm.
BUNDLED_TARGET = "__CLANG_OFFLOAD_BUNDLE__"  # The target follows.

LONGEST_NAME = 256

# Any of these, or a section of offload binaries or bundles, as it stands in a table of names.
NAME = re.compile(
    rb"(\.(?:llvm(?:bc|\.lto|_bc|\.offloading(?:\.relocatable)?)|hip_fatbin)"
    rb"|__CLANG_OFFLOAD_BUNDLE__[!-~]{1,200})\0"
)


class Section(NamedTuple):
    name: str  # As ELF would call it.
    content: Region

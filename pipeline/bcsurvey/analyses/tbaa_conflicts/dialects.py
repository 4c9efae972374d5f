"""The ways in which compilers differ over one type."""

import functools
import re
from enum import StrEnum
from typing import NamedTuple

_FIRST_WITH_POINTER_TBAA = 20
_FIRST_WITH_BASES_AND_ENUMS = 19  # Clang 14 lists no bases and calls C enums char.


class Cause(StrEnum):
    FORMAT = "format"
    POINTER_TBAA = "pointer-tbaa"
    COMPILER_VERSION = "compiler-version"
    C_STANDARD = "c-standard"
    SHARED_ROOT = "shared-root"
    DIFFERENT_DEFINITIONS = "different-definitions"


class Dialect(NamedTuple):
    """What is known of how a module was compiled."""

    compiler: str
    pointer_tbaa: bool | None

    @property
    def lacks_pointer_tbaa(self) -> bool:
        if self.pointer_tbaa is None:
            return predates_pointer_tbaa(self.compiler)
        return not self.pointer_tbaa

    @property
    def lacks_bases_and_enums(self) -> bool:
        return _is_older_than(self.compiler, _FIRST_WITH_BASES_AND_ENUMS)


def predates_pointer_tbaa(compiler: str) -> bool:
    return _is_older_than(compiler, _FIRST_WITH_POINTER_TBAA)


@functools.lru_cache(maxsize=256)
def _is_older_than(compiler: str, major: int) -> bool:
    version = re.search(r"(?:version |LLVM)(\d{1,3})\.", compiler)
    return version is not None and int(version[1]) < major

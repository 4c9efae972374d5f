"""The language of a module without debug info, from its `source_filename`."""

import re

_SUFFIXES = {
    "c": "c i",
    "cpp": "cc cp cpp cxx c++ C CPP ii cppm ixx cu",  # A compile unit calls CUDA C++ too.
    "d": "d",
    "fortran": "f for ftn f77 f90 f95 f03 f08 F F77 F90 F95 F03 F08",
    "hip": "hip",
    "hlsl": "hlsl",
    "julia": "jl",
    "metal": "metal",
    "objc": "m",
    "objcpp": "mm",
    "opencl": "cl",
    "rust": "rs",
    "swift": "swift",
    "zig": "zig",
}
_LANGUAGES = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_RUST_UNIT = re.compile(r"\.[0-9a-f]+-cgu\.\d+$")
_FLANG_MODULE = "FIRModule"


def language_of(filename: str | None) -> str | None:
    if filename is None:
        return None
    if filename == _FLANG_MODULE:
        return "fortran"
    _, dot, suffix = filename.rpartition(".")
    return _LANGUAGES.get(dot and suffix) or ("rust" if _RUST_UNIT.search(filename) else None)

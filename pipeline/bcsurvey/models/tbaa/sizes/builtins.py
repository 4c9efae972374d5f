"""The sizes of clang's built-in types on a target."""

import functools
import re

from bcsurvey.models.layout.data_layout import parse_data_layout
from bcsurvey.models.tbaa.model import Basis

# Clang's names for its built-in types. The sizes of these are the same on every target.
_FIXED_SIZES = {
    "omnipotent char": 1,
    "char8_t": 1,
    "short": 2,
    "char16_t": 2,
    "char32_t": 4,
    "long long": 8,
    "__int128": 16,
    "_Float16": 2,
    "__fp16": 2,
    "__bf16": 2,
    "float": 4,
    "__float128": 16,
}
ANY_POINTER = "any pointer"
BUILTINS = (
    *(ANY_POINTER, *_FIXED_SIZES, "bool", "_Bool", "int", "long", "double", "long double"),
    *("wchar_t", "std::nullptr_t", "nullptr_t"),
)


@functools.lru_cache(maxsize=256)
def builtin_sizes(triple: str, data_layout: str) -> list[tuple[int, Basis]]:
    """In the order of BUILTINS."""
    layout = parse_data_layout(data_layout)
    pointer = layout.pointer_size
    basis = Basis.KNOWN if layout.has_one_pointer_size else Basis.INFERRED
    is_windows = "windows" in triple and "cygnus" not in triple
    # Elsewhere, as on microcontrollers and GPUs, the pointer's size does not settle the others.
    is_hosted = pointer >= 4 and re.search("linux|darwin|macos|ios|bsd|windows|wasi", triple)
    usual = basis if is_hosted else Basis.GUESSED
    long_double = 8 if "msvc" in triple else 12 if re.match(r"i\d86", triple) else 2 * pointer
    sizes = {
        **{name: (size, Basis.KNOWN) for name, size in _FIXED_SIZES.items()},
        **dict.fromkeys((ANY_POINTER, "std::nullptr_t", "nullptr_t"), (pointer, basis)),
        **dict.fromkeys(("bool", "_Bool"), (1, usual)),
        "int": (4 if pointer >= 4 else 2, usual),
        "long": (4 if is_windows else max(pointer, 4), usual),
        "double": (8, usual),
        # Compiler flags change these two, so any evidence in the module is better.
        "long double": (long_double, Basis.GUESSED),
        "wchar_t": (2 if is_windows else 4, Basis.GUESSED),
    }
    return [sizes[name] for name in BUILTINS]

"""What reading an input gives."""

import functools
from typing import NamedTuple

import msgspec
import xxhash


class Licence(NamedTuple):
    """ComPile's columns `license_expression`, `license_source` and `license_files`."""

    expression: str | None = None
    source: str | None = None
    files: tuple[str, ...] | None = None


class ModuleBytes(msgspec.Struct, frozen=True, dict=True):
    """Bare bitcode that holds one module, with its string table if it has one."""

    source: str  # Unique in a run: the path as given, then each member's name.
    key: str  # The same without the input's own path, so that it survives moving the corpus.
    data: bytes | memoryview
    language: str | None = None
    package: str | None = None
    from_text: bool = False
    dropped_debug_info: str | None = None  # What LLVM said as it dropped that of a text module.
    offset: int | None = None  # Of its first block in the file; None if it is not there as it is.
    licence: Licence | None = None  # Read only for the modules of a `Unit.selection`.

    @functools.cached_property
    def content_hash(self) -> str:
        return xxhash.xxh3_128_hexdigest(self.data)


class Failure(NamedTuple):
    """An input that should have given a module and did not."""

    source: str
    key: str
    code: str
    message: str


class Skipped(NamedTuple):
    """A file or member that is none of our business."""

    source: str
    reason: str  # One of a few fixed phrases, by which skips are counted.


Item = ModuleBytes | Failure | Skipped

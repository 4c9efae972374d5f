"""Limits on what an input may claim."""

from bcsurvey.settings import Positive, Section
from bcsurvey.sources.faults import Code, FileLimitError, InputError


class Limits(Section, frozen=True):
    """The `[limits]` section."""

    module_bytes: Positive = 1 << 30  # Of one module, as bitcode or as text.
    table_bytes: Positive = 256 << 20  # Of a table of sections, members or names.
    members: Positive = 10_000_000  # In one file, at all depths together.
    nesting: Positive = 8  # Archives and compression inside one another.
    # A file may expand to `expansion_bytes` plus `expansion_ratio` times its size.
    expansion_bytes: Positive = 1 << 30
    expansion_ratio: Positive = 200
    text_expansion_bytes: Positive = 64 << 20  # Stands for `expansion_bytes` in one text.
    llvm_seconds: Positive = 300  # For LLVM to assemble, print or verify one module.

    def check(self, limit: str, claimed: int, what: str) -> None:
        if claimed > (allowed := getattr(self, limit)):
            raise InputError(Code.OVER_LIMIT, f"{what} exceeds limits.{limit} = {allowed}")


class Allowance:
    """What one file may still give, so that a small file cannot cause much work."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.stored_bytes = self._expanded_bytes = self._module_bytes = self._members = 0

    def add_stored(self, size: int) -> None:
        self.stored_bytes += size

    def spend_expanded(self, size: int) -> None:
        self._expanded_bytes += size
        self._check_bytes(self._expanded_bytes)

    def spend_module(self, size: int) -> None:
        """Modules can outgrow their file without compression, by sharing its bytes."""
        self._module_bytes += size
        self._check_bytes(self._module_bytes)

    def spend_member(self) -> None:
        self._members += 1
        if self._members > self.limits.members:
            raise FileLimitError(f"it holds more than limits.members = {self.limits.members}")

    def _check_bytes(self, size: int) -> None:
        if size > self.limits.expansion_bytes + self.limits.expansion_ratio * self.stored_bytes:
            raise FileLimitError(
                f"it expands to more than limits.expansion_bytes = {self.limits.expansion_bytes} "
                f"plus limits.expansion_ratio = {self.limits.expansion_ratio} times its size"
            )

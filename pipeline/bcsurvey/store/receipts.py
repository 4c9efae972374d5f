"""A batch's receipt. It is written after the batch's parts, and without it they do not count."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import msgspec

from bcsurvey.sources.items import Failure
from bcsurvey.store.layout import RECEIPTS, receipt_path
from bcsurvey.store.storage import Storage, write_file


class Entry(msgspec.Struct, array_like=True, gc=False):
    """What one unit, a file or a part of one, gave. The first three fields are hashes."""

    place: int  # Of which unit it is,
    stamp: int  # of what tells that it has not changed without reading it,
    content: int  # and of all that was read from it.
    origin: str  # The input that it was found under.
    modules: list[int] = []  # Their ids.
    failures: list[Failure] = []
    skipped: list[str] = []  # The reasons.
    bitcode_bytes: int = 0
    is_thin_archive: bool = False  # Then only `content` tells that it has not changed.


class Receipt(msgspec.Struct):
    batch: str
    recipe: str  # A hash of the versions and settings that the rows depend on.
    parts: dict[str, int]  # The size of its file in each table that it has rows in.
    entries: list[Entry]


@dataclass
class Tally:
    """The sums over some entries: all that a worker sends back."""

    modules: int = 0
    reused_modules: int = 0
    bitcode_bytes: int = 0
    failures: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    origins: set[str] = field(default_factory=set)  # Those that gave a module or a failure.

    @classmethod
    def of(cls, entries: Iterable[Entry], *, reused: bool = False) -> "Tally":
        tally = cls()
        for entry in entries:
            tally.modules += len(entry.modules)
            tally.bitcode_bytes += entry.bitcode_bytes
            tally.failures += len(entry.failures)
            if entry.skipped:
                tally.skipped.update(entry.skipped)
            if entry.modules or entry.failures:
                tally.origins.add(entry.origin)
        tally.reused_modules = tally.modules if reused else 0
        return tally

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.modules + other.modules,
            self.reused_modules + other.reused_modules,
            self.bitcode_bytes + other.bitcode_bytes,
            self.failures + other.failures,
            self.skipped + other.skipped,
            self.origins | other.origins,
        )


def write_receipt(storage: Storage, receipt: Receipt) -> None:
    write_file(storage, receipt_path(receipt.batch), msgspec.json.encode(receipt))


def read_receipt(storage: Storage, batch: str) -> Receipt | None:
    """None if it is missing or was cut short by a power failure: either way the work is redone."""
    with contextlib.suppress(FileNotFoundError, UnicodeError, msgspec.DecodeError):
        return msgspec.json.decode(storage.read(receipt_path(batch)), type=Receipt)
    return None


def committed_batches(storage: Storage) -> list[str]:
    files = storage.sizes(RECEIPTS)
    return sorted(file.removesuffix(".json") for file in files if file.endswith(".json"))


def read_receipts(storage: Storage) -> Iterator[Receipt]:
    receipts = (read_receipt(storage, batch) for batch in committed_batches(storage))
    return (receipt for receipt in receipts if receipt is not None)

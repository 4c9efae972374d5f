"""A batch's receipt. It is written after the batch's parts, and without it they do not count."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import msgspec

from bcsurvey.sources.items import Failure, Skipped
from bcsurvey.store.layout import RECEIPTS, receipt_name, receipt_path
from bcsurvey.store.storage import Storage, write_file


class UnitRecord(msgspec.Struct, array_like=True, gc=False):
    """What a file, or a part of one, gave. It is stored by position, so new fields go last."""

    place: int  # A hash of which unit it is.
    stamp: int  # A hash of what tells, without reading it, that it has not changed.
    identities: list[str] | int  # Of the modules. Format 1 has one hash of them all.
    origin: str  # The input that it was found under.
    modules: list[int] = []  # Their ids.
    failures: list[Failure] = []
    skipped: list[str] = []  # The reasons.
    bitcode_bytes: int = 0
    is_thin_archive: bool = False  # Its members can change while its stamp stays.
    skipped_sources: list[str] = []

    def add_module(self, module_id: int, identity: str, size: int) -> None:
        assert isinstance(self.identities, list)
        self.modules.append(module_id)
        self.identities.append(identity)
        self.bitcode_bytes += size

    def add_unread(self, item: Failure | Skipped) -> None:
        if isinstance(item, Failure):
            self.failures.append(item)
        else:
            self.skipped_sources.append(item.source)
            self.skipped.append(item.reason)

    def identified(self) -> Iterator[tuple[str, int]]:
        """Each module's identity and id."""
        assert isinstance(self.identities, list)
        return zip(self.identities, self.modules, strict=True)


class Receipt(msgspec.Struct):
    batch: str
    recipe: str  # A hash of the versions and settings that the rows depend on.
    parts: dict[str, int]  # The size of its file in each table that it has rows in.
    entries: list[UnitRecord]
    checksums: dict[str, str] = {}  # Of those files.
    analyses: frozenset[str] = frozenset()  # Those that it has the rows of.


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
    def of(cls, entries: Iterable[UnitRecord], *, reused: int = 0) -> "Tally":
        tally = cls(reused_modules=reused)
        for entry in entries:
            tally.modules += len(entry.modules)
            tally.bitcode_bytes += entry.bitcode_bytes
            tally.failures += len(entry.failures)
            if entry.skipped:
                tally.skipped.update(entry.skipped)
            if entry.modules or entry.failures:
                tally.origins.add(entry.origin)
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
    return sorted(filter(None, map(receipt_name, storage.sizes(RECEIPTS))))


def read_receipts(storage: Storage) -> Iterator[Receipt]:
    receipts = (read_receipt(storage, batch) for batch in committed_batches(storage))
    return (receipt for receipt in receipts if receipt is not None)

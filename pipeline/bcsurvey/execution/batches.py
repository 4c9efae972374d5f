"""Groups units into batches, and holds them so compactly that ten million fit in the client."""

import os
import pickle
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import xxhash

from bcsurvey.sources.units import Unit

_FILE_WEIGHT = 4 << 10  # Opening a file costs about as much as analysing this many bytes.
_SLOWER = {
    ".ll": 16,
    ".gz": 4,
    ".tgz": 4,
    ".xz": 8,
    ".zst": 4,
    ".zip": 4,
}  # Roughly, byte for byte.
_PAGE_WEIGHT = 2 << 20
_LEAST_BATCH_WEIGHT = 8 << 20  # Below it, a batch's fixed costs show.


class Page(NamedTuple):
    """A few consecutive units, compressed."""

    weight: int
    packed: bytes

    @property
    def units(self) -> list[Unit]:
        units: list[Unit] = pickle.loads(zlib.decompress(self.packed))
        return units


class Earlier(NamedTuple):
    """A committed batch."""

    batch: str
    is_reused: bool  # Whether it lies in the run of `--reuse`, and not in the one being written.


class Batch(NamedTuple):
    pages: list[Page]
    earlier: Earlier | None = None  # What has rows for these units, if they have not changed.
    name: str = ""

    @property
    def weight(self) -> int:
        return sum(page.weight for page in self.pages)

    @property
    def units(self) -> list[Unit]:
        return [unit for page in self.pages for unit in page.units]


def place_of(unit: Unit) -> int:
    """Tells a unit from all others, and stays the same when its file changes."""
    return stamp_of(unit._replace(stamp=""))


def stamp_of(unit: Unit) -> int:
    return int.from_bytes(xxhash.xxh3_64_digest(unit.identity.encode()), signed=True)


def weight_of(unit: Unit) -> int:
    """The work that it is expected to take, as bytes of bare bitcode. It affects no result."""
    return _FILE_WEIGHT + unit.size * _SLOWER.get(os.path.splitext(unit.source)[1], 1)


def pages_of(units: Iterable[Unit], batch_bytes: int) -> Iterator[Page]:
    page: list[Unit] = []
    weight = 0
    for unit in units:
        page.append(unit)
        weight += weight_of(unit)
        if weight >= min(_PAGE_WEIGHT, batch_bytes):
            yield _packed(page, weight)
            page, weight = [], 0
    if page:
        yield _packed(page, weight)


def batches_of(pages: Sequence[Page], batch_bytes: int, workers: int) -> Iterator[Batch]:
    """Batches shrink towards the end, so that several workers finish together."""
    left = sum(page.weight for page in pages)
    batch: list[Page] = []
    weight = 0
    for page in pages:
        batch.append(page)
        weight += page.weight
        share = left if workers == 1 else max(left // (2 * workers), _LEAST_BATCH_WEIGHT)
        if weight >= min(batch_bytes, share, left):
            yield Batch(batch)
            left -= weight
            batch, weight = [], 0


def _packed(units: list[Unit], weight: int) -> Page:
    return Page(weight, zlib.compress(pickle.dumps(units), level=1))

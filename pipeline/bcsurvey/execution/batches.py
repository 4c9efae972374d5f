"""Groups units into batches, and holds them so compactly that ten million fit in the client."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap
from typing import NamedTuple

import xxhash
from isal import isal_zlib
from msgspec.structs import astuple

from bcsurvey.execution.job import Job
from bcsurvey.sources.units import Unit
from bcsurvey.store.storage import Storage

_FILE_WEIGHT = 4 << 10  # Opening a file costs about as much as analysing this many bytes.
_SLOWER = {"ll": 16, "gz": 4, "tgz": 4, "zip": 4, "zst": 4, "bz2": 16, "xz": 8}  # Byte for byte.
_PAGE_WEIGHT = 2 << 20
_LEAST_BATCH_WEIGHT = 8 << 20  # Below it, a batch's fixed costs show.


class Page(NamedTuple):
    """A few consecutive units, compressed."""

    weight: int
    packed: bytes
    is_share: bool = False  # Of an archive that is dealt out, to keep several workers busy.

    @property
    def units(self) -> list[Unit]:
        return list(starmap(Unit, pickle.loads(isal_zlib.decompress(self.packed))))


class Earlier(NamedTuple):
    """A committed batch."""

    batch: str
    is_reused: bool  # Whether it lies in the run of `--reuse`, and not in the one being written.

    def storage(self, job: Job) -> Storage:
        return job.reused if self.is_reused and job.reused else job.storage


class PlannedBatch(NamedTuple):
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
    return _hash(_place(unit))


def stamp_of(unit: Unit) -> int:
    """The same, but changes along with its file."""
    return _hash(_place(unit) + unit.stamp)


def weight_of(unit: Unit) -> int:
    """The work that it is expected to take, as bytes of bare bitcode. It affects no result."""
    return _FILE_WEIGHT + unit.size * _SLOWER.get(unit.source.rpartition(".")[2], 1)


def pages_of(units: Iterable[Unit], batch_bytes: int) -> Iterator[Page]:
    page: list[Unit] = []
    weight, most = 0, min(_PAGE_WEIGHT, batch_bytes)
    for unit in units:
        if unit.part and unit.part.shares > 1:
            yield _packed([unit], weight_of(unit))._replace(is_share=True)
            continue
        page.append(unit)
        weight += weight_of(unit)
        if weight >= most:
            yield _packed(page, weight)
            page, weight = [], 0
    if page:
        yield _packed(page, weight)


def batches_of(pages: Sequence[Page], batch_bytes: int, workers: int) -> Iterator[PlannedBatch]:
    """Batches shrink towards the end, so that several workers finish together."""
    yield from (PlannedBatch([page]) for page in pages if page.is_share)
    pages = [page for page in pages if not page.is_share]
    left = sum(page.weight for page in pages)
    batch: list[Page] = []
    weight = 0
    for page in pages:
        batch.append(page)
        weight += page.weight
        share = left if workers == 1 else max(left // (2 * workers), _LEAST_BATCH_WEIGHT)
        if weight >= min(batch_bytes, share, left):
            yield PlannedBatch(batch)
            left -= weight
            batch, weight = [], 0


def _place(unit: Unit) -> str:
    part = unit.part and (unit.part.start, unit.part.stop, unit.part.share, unit.part.shares)
    return f"{unit.source}\0{unit.key}\0{part}\0"


def _packed(units: list[Unit], weight: int) -> Page:
    fields = list(map(astuple, units))  # Plain tuples are the quickest to pickle.
    return Page(weight, isal_zlib.compress(pickle.dumps(fields)))


def _hash(text: str) -> int:
    return xxhash.xxh3_64_intdigest(text.encode()) - (1 << 63)  # Signed, as Arrow stores it.

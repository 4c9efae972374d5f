"""From module bytes to tables: the part of a scan that happens in one process."""

import functools
import operator
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import xxhash

from bcsurvey.analyses.census.spec import FAILURES
from bcsurvey.analyses.context import Context
from bcsurvey.analyses.registry import ANALYSES, TABLES, part_of
from bcsurvey.bitcode.keep import Keep
from bcsurvey.bitcode.reader import DamagedBitcodeError, Reader, SummaryIndexError
from bcsurvey.kernels.warmup import compile_missing
from bcsurvey.schema import Analysis, Rows
from bcsurvey.settings import Settings
from bcsurvey.sources.items import Failure, Item, ModuleBytes, Skipped

_T = TypeVar("_T")

CHUNK_BYTES = 12 << 20
"""How much bitcode is analysed at once: enough to hide the fixed cost of building tables."""


@dataclass(frozen=True)
class Chunk:
    """The results for some consecutive items."""

    tables: dict[str, pa.Table]  # Those that an analysis gave, and `failures`.
    skipped: list[Skipped]


def prepare(analyses: Sequence[Analysis] = ANALYSES) -> None:
    """Compiles what is not cached, and says so. Call it before starting workers."""
    _scans(analyses)
    compile_missing()


def module_id(source: str) -> int:
    digest = xxhash.xxh3_64_digest(source.encode(errors="surrogateescape"))
    return int.from_bytes(digest, signed=True)


class Surveyor:
    """Turns one chunk of items after another into tables, reusing the reader's memory."""

    def __init__(
        self, config: Settings, *, graphs: bool = True, analyses: Sequence[Analysis] = ANALYSES
    ) -> None:
        self._config = config
        self._graphs = graphs
        self._scans = _scans(a for a in analyses if graphs or a.name != "graphs")
        keeps = (getattr(scan, "KEEPS", Keep.EVERYTHING) for _, scan in self._scans)
        self._reader = Reader(functools.reduce(operator.or_, keeps, Keep.LEAST))

    def __call__(self, items: list[Item], done: Container[str] = ()) -> Chunk:
        """`done` names the analyses whose rows the caller has already."""
        return self.with_context(items, done)[0]

    def with_context(
        self, items: list[Item], done: Container[str] = ()
    ) -> tuple[Chunk, Context | None]:
        """Also what the analyses were given, if there is a module. It lasts until the next call."""
        context = None
        reader = self._reader
        reader.clear()
        outcomes = [
            _read(reader, item) if isinstance(item, ModuleBytes) else item for item in items
        ]
        rows = [failure_rows([item for item in outcomes if isinstance(item, Failure)])]
        if modules := [item for item in outcomes if isinstance(item, ModuleBytes)]:
            ids = np.array([module_id(module.source) for module in modules], np.int64)
            context = Context(reader.batch, modules, ids, self._config, self._graphs)
            rows += self._analyse(context, done)
        skipped = [item for item in outcomes if isinstance(item, Skipped)]
        return Chunk(_merged(rows, self._graphs), skipped), context

    def _analyse(self, context: Context, done: Container[str]) -> Iterator[Rows]:
        lacks_graphs = self._graphs and "graphs" not in done
        for analysis, scan in self._scans:
            if analysis.name not in done:
                yield from scan.analyse(context)
            elif lacks_graphs and any(table.is_graph for table in analysis.tables):
                yield from (rows for rows in scan.analyse(context) if TABLES[rows.name].is_graph)


def _scans(analyses: Iterable[Analysis]) -> list[tuple[Analysis, ModuleType]]:
    # Graphs go late, or their large tables would be held through the others' peaks.
    return [(each, scan) for each in analyses if (scan := part_of(each, "scan"))][::-1]


def bulk_of(item: Item) -> int:
    return len(item.data) if isinstance(item, ModuleBytes) else len(item.source)


def chunks(
    items: Iterable[_T], most_bytes: int = CHUNK_BYTES, bulk: Callable[[Any], int] = bulk_of
) -> Iterator[list[_T]]:
    chunk: list[_T] = []
    size = 0
    for item in items:
        chunk.append(item)
        size += bulk(item)
        if size >= most_bytes:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _read(reader: Reader, module: ModuleBytes) -> Item:
    try:
        reader.add(module.data, from_text=module.from_text)
    except SummaryIndexError:
        return Skipped(module.source, "ThinLTO index")
    except DamagedBitcodeError as error:
        return Failure(module.source, module.key, "damaged-bitcode", str(error))
    return module


def failure_rows(failures: list[Failure]) -> Rows:
    return FAILURES.rows(
        **{name: [getattr(failure, name) for failure in failures] for name in Failure._fields}
    )


def _merged(rows: list[Rows], graphs: bool) -> dict[str, pa.Table]:
    parts = defaultdict(list)
    for name, data in rows:
        if graphs or not TABLES[name].is_graph:
            parts[name].append(data)
    return {name: pa.concat_tables(tables) for name, tables in parts.items()}

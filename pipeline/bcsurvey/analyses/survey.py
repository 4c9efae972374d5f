"""From module bytes to tables: the part of a scan that happens in one process."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import xxhash

from bcsurvey.analyses.census.spec import FAILURES
from bcsurvey.analyses.context import Context
from bcsurvey.analyses.registry import ANALYSES, TABLES, part_of
from bcsurvey.bitcode.reader import DamagedBitcodeError, Reader, SummaryIndexError
from bcsurvey.kernels.warmup import compile_missing
from bcsurvey.schema import Analysis, Rows
from bcsurvey.settings import Settings
from bcsurvey.sources.items import Failure, Item, ModuleBytes, Skipped

CHUNK_BYTES = 12 << 20
"""How much bitcode is analysed at once: enough to hide the fixed cost of building tables."""


@dataclass(frozen=True)
class Chunk:
    """The results for some consecutive items."""

    tables: dict[str, pa.Table]  # Those that an analysis gave, and `failures`.
    skipped: list[Skipped]


def prepare(analyses: Sequence[Analysis] = ANALYSES) -> None:
    """Compiles what is not cached, and says so. Call it before starting workers."""
    _analysers(analyses)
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
        self._analysers = _analysers(analyses)
        self._reader = Reader()

    def __call__(self, items: list[Item]) -> Chunk:
        reader = self._reader
        reader.clear()
        outcomes = [
            _read(reader, item) if isinstance(item, ModuleBytes) else item for item in items
        ]
        rows = [_failure_rows([item for item in outcomes if isinstance(item, Failure)])]
        if modules := [item for item in outcomes if isinstance(item, ModuleBytes)]:
            ids = np.array([module_id(module.source) for module in modules], np.int64)
            context = Context(reader.batch, modules, ids, self._config, self._graphs)
            rows += [part for analyse in self._analysers for part in analyse(context)]
        skipped = [item for item in outcomes if isinstance(item, Skipped)]
        return Chunk(_merged(rows, self._graphs), skipped)


def _analysers(analyses: Sequence[Analysis]) -> list[Callable[[Context], Iterable[Rows]]]:
    # The census goes last, or its large tables would be held through the others' peaks.
    return [scan.analyse for each in reversed(analyses) if (scan := part_of(each, "scan"))]


def chunks(items: Iterable[Item]) -> Iterator[list[Item]]:
    chunk: list[Item] = []
    size = 0
    for item in items:
        chunk.append(item)
        size += len(item.data) if isinstance(item, ModuleBytes) else len(item.source)
        if size >= CHUNK_BYTES:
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


def _failure_rows(failures: list[Failure]) -> Rows:
    return FAILURES.rows(
        **{name: [getattr(failure, name) for failure in failures] for name in Failure._fields}
    )


def _merged(rows: list[Rows], graphs: bool) -> dict[str, pa.Table]:
    parts = defaultdict(list)
    for name, data in rows:
        if graphs or not TABLES[name].is_graph:
            parts[name].append(data)
    return {name: pa.concat_tables(tables) for name, tables in parts.items()}

"""How an analysis declares its tables and findings. The store, the reports and the docs follow."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from bcsurvey.settings import Section

BOOL = pa.bool_()
COUNT = pa.int64()
ID = pa.int32()  # Unique within a module.
REAL = pa.float64()
TEXT = pa.string()
LABEL = pa.dictionary(pa.int32(), pa.string())  # Text from a list; plain text once stored.

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


class Column(NamedTuple):
    name: str
    type: pa.DataType
    meaning: str
    is_required: bool = False  # Never null, which makes it twice as quick to write.


MODULE_ID = Column("module_id", pa.int64(), "The module.", is_required=True)


class Rows(NamedTuple):
    """Some rows of the table `name`."""

    name: str
    data: pa.Table


@dataclass(frozen=True)
class Table:
    name: str
    row: str  # Completes "One row per ...".
    columns: tuple[Column, ...]
    is_graph: bool = False  # `--no-graphs` leaves it out.

    @functools.cached_property
    def schema(self) -> pa.Schema:
        return pa.schema(
            pa.field(column.name, column.type, not column.is_required) for column in self.columns
        )

    def rows(self, **columns: Any) -> Rows:
        """Rows from one Arrow array, numpy array or list per column. Masked values become null."""
        if columns.keys() != self._names:
            raise TypeError(f"{self.name}: columns differ: {columns.keys() ^ self._names}")
        arrays = [_array(columns[column.name], column.type) for column in self.columns]
        return Rows(self.name, pa.Table.from_arrays(arrays, schema=self.schema))

    @functools.cached_property
    def _names(self) -> set[str]:
        return {column.name for column in self.columns}


def labels(codes: npt.NDArray[Any], names: Iterable[str]) -> pa.Array:
    """A LABEL column from indices into `names`; a negative index becomes null."""
    buffers = _buffers(codes.astype(np.int32))
    return pa.DictionaryArray.from_buffers(LABEL, len(codes), buffers, _texts(tuple(names)))


def nullable(values: npt.NDArray[Any]) -> pa.Array:
    """Integers, with null for the negative ones. Contiguous memory is shared and not copied."""
    return pa.Array.from_buffers(_arrow_type(values.dtype), len(values), _buffers(values))


def _buffers(values: npt.NDArray[Any]) -> list[pa.Buffer]:
    values = np.ascontiguousarray(values)
    return [pa.py_buffer(np.packbits(values >= 0, bitorder="little")), pa.py_buffer(values)]


_arrow_type = functools.cache(pa.from_numpy_dtype)


@functools.lru_cache(maxsize=256)
def _texts(names: tuple[str, ...]) -> pa.Array:
    return pa.array(names, TEXT)


def _array(values: Any, stored: pa.DataType) -> Any:
    if isinstance(values, np.ndarray):
        if stored == COUNT and values.dtype == np.int32:
            values = values.astype(np.int64)  # Arrow's cast takes longer to start.
        if not values.flags.owndata:
            values = values.copy()  # Arrow would share a vector's memory, which is reused.
    elif isinstance(values, (pa.Array, pa.ChunkedArray)):
        return values if values.type == stored else values.cast(stored)
    return pa.array(values, stored)


class FindingCode(NamedTuple):
    """A kind of finding. Codes are stable: users suppress findings by them."""

    code: str
    severity: Severity  # The highest that it is reported with.
    meaning: str
    remedy: str
    fixed_by: tuple[str, ...] = ()  # The goals of `bcsurvey fix` that remove it.
    blocks: bool = False  # It stops a migration even as a warning. An error always does.
    has_one_cure: bool = False  # One flag cures all findings of this code, whatever their subject.


@dataclass(frozen=True)
class Analysis:
    """What the folder `analyses/<name>/` adds to a run. Its `spec.py` has it as `ANALYSIS`.

    Each other file is optional, and is imported only when it is needed:

        scan.py      `analyse(context)` gives one batch's rows; `KEEPS` says what it has read
        corpus.py    `conclude(run_tables, config)` runs once, over the stored tables
        summary.py   `SUMMARY` has its headline, roll-ups and metrics
    """

    name: str
    version: int  # Rises whenever a figure's meaning or value changes, bug fixes included.
    tables: tuple[Table, ...]
    findings: tuple[FindingCode, ...] = ()
    settings: type[Section] | None = None  # The section of the configuration that has its name.
    needs: tuple[str, ...] = ()  # The analyses that are chosen along with it.
    is_supporting: bool = False  # It runs only when another needs it, and users cannot name it.

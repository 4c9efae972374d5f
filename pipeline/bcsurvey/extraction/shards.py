"""Modules as a Parquet shard with the columns of the ComPile data set."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bcsurvey.errors import SurveyError
from bcsurvey.extraction.fetching import Module
from bcsurvey.sources.destinations import staged
from bcsurvey.sources.items import Licence

SCHEMA = pa.schema(
    {
        "content": pa.binary(),
        "license_expression": pa.string(),
        "license_source": pa.string(),
        "license_files": pa.list_(pa.string()),
        "package_source": pa.string(),
        "language": pa.string(),
    }
)
_GROUP_BYTES = 32 << 20


def write_shard(path: Path, modules: Iterable[Module]) -> None:
    if os.path.lexists(path):
        raise SurveyError(f"{path} exists. Nothing is overwritten: remove it, or choose another -o")
    labels = SCHEMA.names[1:]
    options = {"compression": "none", "use_dictionary": labels, "write_statistics": labels}
    # pyarrow would take a path that is not UTF-8 amiss, and one with a colon for a URL.
    with (
        staged(path) as partial,
        partial.open("wb") as file,
        pq.ParquetWriter(file, SCHEMA, **options) as writer,
    ):
        for group in _groups(modules):
            rows = [(m.data, *(m.licence or Licence()), m.package, m.language) for m in group]
            writer.write_table(pa.table(list(zip(*rows, strict=True)), schema=SCHEMA))


def _groups(modules: Iterable[Module]) -> Iterator[list[Module]]:
    group: list[Module] = []
    size = 0
    for module in modules:
        group.append(module)
        size += len(module.data)
        if size >= _GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group

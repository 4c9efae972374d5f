"""Whichever library wrote a shard, and however, its rows are those that pyarrow reads."""

import random

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.sources import items, shell


def with_pyarrow(table, path, chance):
    options = {
        "compression": chance.choice(["NONE", "NONE", "NONE", "zstd"]),
        "version": chance.choice(["1.0", "2.6"]),
        "data_page_version": chance.choice(["1.0", "2.0"]),
        "row_group_size": chance.choice([7, 100, 10_000]),
        "data_page_size": chance.choice([100, 1 << 20]),
        "dictionary_pagesize_limit": chance.choice([500, 1 << 20]),
        "write_batch_size": chance.choice([3, 1024]),
        "write_page_checksum": chance.random() < 0.5,
        "use_dictionary": chance.random() < 0.6,
    }
    if not options["use_dictionary"] and chance.random() < 0.3:
        options["column_encoding"] = {"content": "DELTA_LENGTH_BYTE_ARRAY"}
    pq.write_table(table, path, **options)


def with_polars(table, path, chance):
    size = chance.choice([100, 1 << 20])
    pl.from_arrow(table).write_parquet(path, compression="uncompressed", data_page_size=size)


def with_duckdb(table, path, _):
    with duckdb.connect() as database:
        database.from_arrow(table).to_parquet(str(path), compression="uncompressed")


@pytest.mark.parametrize(
    ("writer", "trials"), [(with_pyarrow, 60), (with_polars, 15), (with_duckdb, 15)]
)
def test_rows_equal_pyarrows(tmp_path, writer, trials):
    for trial in range(trials):
        chance = random.Random(trial)
        variety, nulls = chance.choice([1, 3, 1000]), chance.choice([0, 0, 0.3, 1])
        contents = [
            None if chance.random() < nulls else shell(chance.randrange(variety))
            for _ in range(chance.choice([1, 9, 400]))
        ]
        content = pa.field("content", pa.binary(), nullable=nulls > 0 or trial % 2)
        table = pa.table(
            [[{"a": 1, "b": [2]}] * len(contents), contents, list(map(str, range(len(contents))))],
            schema=pa.schema(
                [
                    ("nested", pa.struct({"a": pa.int8(), "b": pa.list_(pa.int8())})),
                    content,
                    ("package_source", pa.string()),
                ]
            ),
        )
        writer(table, path := tmp_path / "shard", chance)
        assert pq.read_table(path)["content"].to_pylist() == contents
        found = items(path)
        assert [getattr(item, "data", None) for item in found] == contents, trial
        for row, item in enumerate(found):
            assert item.key == f"row-{row}"
            assert item.package == str(row) if contents[row] else item.message == "it is empty"

"""Notices parts that were lost or changed after they were written."""

from collections.abc import Container, Iterable
from typing import IO

import xxhash

from bcsurvey.store.layout import part_path
from bcsurvey.store.receipts import Receipt
from bcsurvey.store.storage import LocalStorage, Storage

_BLOCK_BYTES = 256 << 10
_CHECKED_BYTES = 128 << 20


def checksum_of(file: IO[bytes]) -> str:
    digest = xxhash.xxh3_64()
    while block := file.read(_BLOCK_BYTES):
        digest.update(block)
    return digest.hexdigest()


def is_quick_to_check(storage: Storage, table_bytes: int) -> bool:
    """Whether a table is hashed whenever it is opened. A scan hashes every part that it keeps."""
    return isinstance(storage, LocalStorage) and table_bytes <= _CHECKED_BYTES


def table_checksum(storage: Storage, table: str, parts: Iterable[str]) -> str:
    checksums = [_stored_checksum(storage, part_path(table, part)) for part in parts]
    return xxhash.xxh3_64_hexdigest(repr(checksums).encode())


def unsound_part(storage: Storage, receipt: Receipt, tables: Container[str]) -> str | None:
    """The path of a batch's part in one of the tables that is not as it was written."""
    for table, checksum in receipt.checksums.items():
        path = part_path(table, receipt.batch)
        if table in tables and _stored_checksum(storage, path) != checksum:
            return path
    return None


def _stored_checksum(storage: Storage, path: str) -> str | None:
    try:
        with storage.open(path) as file:
            return checksum_of(file)
    except FileNotFoundError:
        return None

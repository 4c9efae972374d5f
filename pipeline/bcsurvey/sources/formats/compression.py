"""gzip, bzip2, xz and zstd, decompressed as they are read."""

import bz2
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from io import BufferedIOBase
from lzma import LZMAError, LZMAFile
from typing import Any

from isal.igzip import IGzipFile
from isal.igzip_lib import IsalError

from bcsurvey.sources.faults import damaged
from bcsurvey.sources.limits import Allowance
from bcsurvey.sources.region import Region, RegionFile

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["CHUNK", "DECODING_ERRORS", "decompressed", "metered", "method_of", "zstd"]

CHUNK = 256 << 10
# LZMA reserves whatever size of dictionary a header claims, which may be more than there is.
DECODING_ERRORS = (EOFError, MemoryError, OSError, IsalError, LZMAError, zlib.error, zstd.ZstdError)

# zstd may open with a skippable frame, as `pzstd` writes.
_MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b\x08)|(?P<bzip2>BZh[1-9]1AY&SY)|(?P<xz>\xfd7zXZ\0)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
)
_ZSTD_OPTIONS: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}  # For `--long`.
_OPENERS: dict[str, Callable[[Any], BufferedIOBase]] = {
    "gzip": lambda file: IGzipFile(fileobj=file, mode="rb"),  # Twice as fast as zlib.
    "bzip2": bz2.BZ2File,
    "xz": LZMAFile,
    "zstd": lambda file: zstd.ZstdFile(file, options=_ZSTD_OPTIONS),
}


def method_of(head: bytes) -> str | None:
    return magic.lastgroup if (magic := _MAGIC.match(head)) else None


def decompressed(file: Region, method: str) -> Region:
    return Region.of_stream(metered(_chunks(file, method), file.allowance), file.allowance)


def metered(chunks: Iterator[bytes], allowance: Allowance) -> Iterator[bytes]:
    for chunk in chunks:
        allowance.spend_expanded(len(chunk))
        yield chunk


def _chunks(file: Region, method: str) -> Iterator[bytes]:
    try:
        with _OPENERS[method](RegionFile(file)) as stream:
            while chunk := stream.read1(CHUNK):
                yield chunk
    except DECODING_ERRORS as error:
        raise damaged(f"the {method} data is truncated or corrupt: {error}") from None

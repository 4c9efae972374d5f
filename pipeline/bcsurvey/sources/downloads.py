"""Remote files as bytes: each fetched once, and all from one version of the file."""

import contextlib
import hashlib
from collections.abc import Iterator
from typing import Any

from bcsurvey.sources import remote
from bcsurvey.sources.faults import Code, InputError, unreadable
from bcsurvey.sources.limits import Allowance
from bcsurvey.sources.region import Fetch, Region
from bcsurvey.sources.units import Unit

_LEAST_BLOCK, _MOST_BLOCK = 64 << 10, 8 << 20
_GROWTH = 4
_BLOCKS_HELD = 8
_PARTIAL_CONTENT = 206


@contextlib.contextmanager
def open_remote(unit: Unit, url: str, allowance: Allowance) -> Iterator[Region]:
    with _reaching(url):
        fs, _ = remote.filesystem(url)

    def fetch(offset: int, size: int) -> bytes:
        with _reaching(url):
            data, version = remote.retried(lambda: _range(fs, unit.path, offset, size))
        if remote.has_changed(unit.version, version):
            raise _replaced()
        return data

    if remote.is_http(url):  # A server may ignore ranges, and need not tell a size.
        with contextlib.closing(_Download(fs, unit.path)) as download:
            yield Region.of_stream(_chunks(download, url, allowance), allowance)
    elif size := unit.part.file_size if unit.part else unit.size:
        allowance.add_stored(size)
        blocks = _Blocks(fetch, size, unit.size if unit.part else None)
        yield Region(blocks.fetch, size, allowance)
    else:  # It is empty, or the listing failed or gave no size.
        with _reaching(url):
            data = fs.cat_file(unit.path)
        allowance.add_stored(len(data))
        yield Region.of_bytes(data, allowance)


def _range(fs: Any, path: str, offset: int, size: int) -> tuple[bytes, str]:
    """The bytes, and the version of the file that they came from."""
    from fsspec.asyn import sync

    if "s3" in fs.protocol:  # Its reply names the version, which saves a request.
        bucket, key, _ = fs.split_path(path)
        span = f"bytes={offset}-{offset + size - 1}"
        reply = fs.call_s3("get_object", Bucket=bucket, Key=key, Range=span)
        with contextlib.closing(reply["Body"]) as body:
            return sync(fs.loop, body.read), remote.version(reply)
    data = fs.cat_file(path, start=offset, end=offset + size)
    fs.invalidate_cache()
    return bytes(data), remote.version(fs.info(path))


class _Blocks:
    """Reads ahead, and keeps the latest blocks, since headers and labels send readers back."""

    def __init__(self, fetch: Fetch, file_size: int, part_size: int | None) -> None:
        self._fetch = fetch
        self._file_size = file_size
        self._left_of_part = part_size
        self._held: dict[int, bytes] = {}  # By offset, the most recently used last.

    def fetch(self, offset: int, size: int) -> bytes:
        pieces = []
        while size > 0:
            start, block = self._block_at(offset, size)
            if not (piece := block[offset - start : offset - start + size]):
                break
            pieces.append(piece)
            offset, size = offset + len(piece), size - len(piece)
        return b"".join(pieces)

    def _block_at(self, offset: int, size: int) -> tuple[int, bytes]:
        for start, block in reversed(self._held.items()):
            if start <= offset < start + len(block):
                self._held[start] = self._held.pop(start)
                return start, block
        stop = min((start for start in self._held if start > offset), default=self._file_size)
        block = self._fetch(offset, min(max(size, self._ahead(offset)), stop - offset))
        if self._left_of_part is not None:
            self._left_of_part -= len(block)
        if len(block) <= _MOST_BLOCK:
            self._held[offset] = block
            if len(self._held) > _BLOCKS_HELD:
                del self._held[next(iter(self._held))]
        return offset, block

    def _ahead(self, offset: int) -> int:
        """What lies around a part is another's to fetch, so it grows only as reading goes on."""
        if self._left_of_part is None:
            return _MOST_BLOCK
        before = (len(block) for start, block in self._held.items() if start + len(block) == offset)
        return max(_LEAST_BLOCK, min(_GROWTH * next(before, 0), _MOST_BLOCK, self._left_of_part))


class _Download:
    """An HTTP body that goes on where it was cut off."""

    def __init__(self, fs: Any, url: str) -> None:
        self._fs, self._url = fs, url
        self._response: Any = None
        self._validator: str | None = None
        self._given, self._digest = 0, hashlib.sha256()

    def read(self) -> bytes:
        from fsspec.asyn import sync

        data: bytes = sync(self._fs.loop, self._read)
        self._given += len(data)
        self._digest.update(data)
        return data

    def close(self) -> None:
        if self._response is not None:
            self._fs.loop.call_soon_threadsafe(self._response.close)
            self._response = None

    async def _read(self) -> Any:
        try:
            if self._response is None:
                await self._request()
            return await self._response.content.read(_MOST_BLOCK)
        except BaseException:
            self.close()
            raise

    async def _request(self) -> None:
        options = dict(self._fs.kwargs)
        headers = {**options.pop("headers", {}), "Accept-Encoding": "identity"}
        if self._given and self._validator:
            headers |= {"Range": f"bytes={self._given}-", "If-Range": self._validator}
        session = await self._fs.set_session()
        url = self._fs.encode_url(self._url)
        self._response = response = await session.get(url, headers=headers, **options)
        response.raise_for_status()
        validator = response.headers.get("ETag") or response.headers.get("Last-Modified")
        if not self._given:  # Ranges count the bytes before they are decoded.
            self._validator = None if "Content-Encoding" in response.headers else validator
        elif self._validator and validator != self._validator:
            raise _replaced()
        elif response.status != _PARTIAL_CONTENT:
            await self._pass_over_given()

    async def _pass_over_given(self) -> None:
        left, digest = self._given, hashlib.sha256()
        while left and (data := await self._response.content.read(min(left, _MOST_BLOCK))):
            digest.update(data)
            left -= len(data)
        if digest.digest() != self._digest.digest():
            raise _replaced()


def _chunks(download: _Download, url: str, allowance: Allowance) -> Iterator[bytes]:
    with _reaching(url):
        while chunk := remote.retried(download.read):
            allowance.add_stored(len(chunk))
            yield chunk


@contextlib.contextmanager
def _reaching(url: str) -> Iterator[None]:
    """So that no decompressor can take a network error for damage."""
    try:
        with remote.guarded(url):
            yield
    except OSError as error:
        raise unreadable(error) from None


def _replaced() -> InputError:
    return InputError(Code.UNREADABLE, "it was replaced while it was being scanned; scan again")

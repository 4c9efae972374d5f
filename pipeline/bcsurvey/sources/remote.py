"""URLs: reaching them through fsspec, and keeping their credentials out of all that is shown."""

import contextlib
import re
import secrets
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

_URL = re.compile(r"([\w+]+::)*[A-Za-z][\w+.-]+://")
# A password may hold slashes, as AWS's secret keys do, so only a port ends the search for `@`.
_USER = re.compile(r"(?<=://)(?:[^/:@]*:(?!\d+/)[^@]*@)?(?:[^/]*@)?")
_S3_KEYS = re.compile(r"s3://([^/:@]+):([^@]+)@")
_QUERY = re.compile(r"(https?://[^?]*)\?.*|\?[\w%.-]+=.*", re.DOTALL | re.IGNORECASE)
_HTTP_SECONDS = 120
_VERSION_FIELDS = ("etag", "generation", "blob_id", "lastmodified", "last_modified", "mtime")


def is_url(name: str) -> bool:
    return _URL.match(name) is not None


def is_http(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def redact(name: str) -> str:
    """A path as it is; a URL without its user, password and query."""
    if not is_url(name.removeprefix("@")):
        return name
    return _QUERY.sub(r"\1", _USER.sub("", _S3_KEYS.sub("s3://", name)))


def filesystem(url: str) -> tuple[Any, str]:
    """fsspec's file system for a URL, and the URL's path in it. Call it within `guarded`."""
    import fsspec

    options: dict[str, object] = {}
    if keys := _S3_KEYS.match(url):  # s3fs would take them for part of the bucket's name.
        options = {"key": unquote(keys[1]), "secret": unquote(keys[2])}
        url = "s3://" + url[keys.end() :]
    elif is_http(url):
        from aiohttp import ClientTimeout

        # The default limits a whole download, however large, and not the wait for data.
        options["timeout"] = ClientTimeout(sock_connect=_HTTP_SECONDS, sock_read=_HTTP_SECONDS)
    fs, path = fsspec.core.url_to_fs(url, **options)
    return fs, path


@contextlib.contextmanager
def guarded(url: str) -> Iterator[None]:
    """Turns whatever a storage driver raises into an OSError that quotes no credentials."""
    try:
        yield
    except FileNotFoundError as error:
        # The HTTP driver says this of every failure, and gives the real one as the cause.
        cause = f" ({_describe(error.__cause__, url)})" if error.__cause__ else ""
        raise FileNotFoundError(f"No such file or directory{cause}") from None
    except ImportError as error:
        raise OSError(str(error)) from None
    except Exception as error:  # noqa: BLE001 - each driver has exceptions of its own.
        raise OSError(_describe(error, url)) from None


def _describe(error: BaseException, url: str) -> str:
    if redact(url) != url:  # Drivers quote URLs in pieces and re-encoded, so trust none of it.
        return f"{type(error).__name__} {getattr(error, 'status', '')}".strip()
    message = re.sub(r"\w+://\S+", lambda quoted: redact(quoted[0]), str(error))
    return f"{type(error).__name__}: {message}"


def stamp(details: Mapping[str, Any]) -> str:
    """From fsspec's details of a file. Where they tell no version, it never equals another."""
    versions = [
        str(value) for field, value in sorted(details.items()) if field.lower() in _VERSION_FIELDS
    ]
    return ":".join([str(details.get("size")), *(versions or [secrets.token_hex()])])

"""URLs: reaching them through fsspec, and keeping their credentials out of all that is shown."""

import contextlib
import re
import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar
from urllib.parse import unquote

from bcsurvey.sources.faults import InputError
from bcsurvey.sources.promises import is_promising

T = TypeVar("T")

_URL = re.compile(r"([\w+]+::)*[A-Za-z][\w+.-]+://")
# A password may hold slashes, as AWS's secret keys do, so only a port ends the search for `@`.
_USER = re.compile(r"(\w+://)((?:[^/:@]*:(?!\d+/)[^@]*@)?(?:[^/]*@)?)")
# In these stores, what stands before `@` is the container or bucket.
_CONTAINER = re.compile(r"(?:abfss?|wasbs?|az|oci)://[\w$.-]+@", re.IGNORECASE)
_S3_KEYS = re.compile(r"s3://([^/:@]+):([^@]+)@")
_QUERY = re.compile(r"(https?://[^?]*)\?.*|\?[\w%.-]+=.*", re.DOTALL | re.IGNORECASE)
_HTTP_SECONDS = 120
_PAUSES = (0.2, 1, 3)  # Seconds before each further attempt.
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
# The best first, in lower case and without `-` or `_`.
_VERSION_FIELDS = ("etag", "generation", "blobid", "lastmodified", "mtime")


def is_url(name: str) -> bool:
    return _URL.match(name) is not None


def is_http(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def redact(name: str) -> str:
    """A path as it is; a URL without its user, password and query."""
    if not is_url(name.removeprefix("@")):
        return name
    name = _S3_KEYS.sub("s3://", name)
    name = _USER.sub(lambda user: user[0] if _CONTAINER.fullmatch(user[0]) else user[1], name)
    return _QUERY.sub(r"\1", name)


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
    except InputError:
        raise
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


def retried(request: Callable[[], T]) -> T:
    """Repeats a request that a busy server or a broken connection may have failed."""
    for pause in _PAUSES:
        try:
            return request()
        except Exception as error:
            if not _may_pass(error):
                raise
        time.sleep(pause)
    return request()


def _may_pass(error: BaseException) -> bool:
    """Only aiohttp's errors count: the drivers of object stores retry the rest themselves."""
    kinds = {kind.__name__ for kind in type(error).__mro__}
    if "ClientResponseError" in kinds:
        return getattr(error, "status", None) in _PASSING_STATUSES
    if kinds & {"ClientConnectionError", "ClientPayloadError"}:
        return "ClientSSLError" not in kinds
    return isinstance(error, FileNotFoundError) and _may_pass(error.__cause__ or Exception())


def details_of(fs: Any, path: str) -> dict[str, Any]:
    """fsspec's details of a file or folder. A folder on a web server gets its last slash."""
    details: dict[str, Any] = retried(lambda: fs.info(path))
    if is_http(path) and not path.endswith("/") and details.get("mimetype") == "text/html":
        with contextlib.suppress(FileNotFoundError):
            if "?" not in path and not is_promising(path):
                return details_of(fs, path + "/")
    return details | {"name": path}


def completed(fs: Any, listed: dict[str, Any]) -> dict[str, Any]:
    """An index page gives only names. A file that cannot be asked about fails when it is read."""
    if is_http(listed["name"]) and listed["type"] != "directory":
        with contextlib.suppress(OSError), guarded(listed["name"]):
            return listed | dict(retried(lambda: fs.info(listed["name"])))
    return listed


def version(details: Mapping[str, Any]) -> str:
    """What tells this content of a file from others, such as `etag=...`; empty if nothing does."""
    fields = {re.sub("[-_]", "", field.lower()): value for field, value in details.items()}
    versions = (f"{name}={fields[name]}" for name in _VERSION_FIELDS if fields.get(name))
    return next(versions, "").replace('"', "")


def has_changed(listed: str, found: str) -> bool:
    """A driver's listing may tell a version by another field than its reply about one file."""
    return listed != found and listed.partition("=")[0] == found.partition("=")[0]


def stamp(details: Mapping[str, Any]) -> str:
    """Where the details tell no version, it never equals another."""
    return f"{details.get('size')}:{version(details) or secrets.token_hex()}"

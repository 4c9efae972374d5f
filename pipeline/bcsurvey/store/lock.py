"""One scan at a time writes a run.

The lock file names that scan. Workers look at it before they commit, so that those of a scan that
was killed add nothing once another has begun.
"""

import contextlib
import errno
import fcntl
import logging
import os
import secrets
import threading
import time
from collections.abc import Iterator

from bcsurvey.errors import SurveyError
from bcsurvey.store.layout import LOCK
from bcsurvey.store.storage import LocalStorage, RemoteStorage, Storage, write_file

RENEWAL_SECONDS = 2.0
_MISSED_RENEWALS = 5  # After which a lease is taken to be abandoned.

_log = logging.getLogger(__name__)


def locked(storage: Storage, scan_id: str) -> contextlib.AbstractContextManager[None]:
    if isinstance(storage, LocalStorage):
        return _file_lock(storage, scan_id)
    return _lease(storage, scan_id)


def holder(storage: Storage) -> str | None:
    """The id of the scan that may write."""
    return _content(storage).partition(b" ")[0].decode(errors="replace") or None


def require_lock(storage: Storage, scan_id: str) -> None:
    if holder(storage) != scan_id:
        raise SurveyError(f"{storage.name}: another scan has taken this run over")


@contextlib.contextmanager
def _file_lock(storage: LocalStorage, scan_id: str) -> Iterator[None]:
    """The system releases it however the process ends."""
    storage.root.mkdir(parents=True, exist_ok=True)
    path = storage.root / LOCK
    with open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666), "r+b", 0) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise busy(storage) from None
        except OSError as error:  # Lustre may be mounted without locks. The newer scan then wins.
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                raise
        if not os.fstat(file.fileno()).st_nlink:  # Its holder removed it after we opened it.
            raise busy(storage)
        file.write(scan_id.encode())
        file.truncate()
        os.fsync(file.fileno())  # For workers on other machines.
        try:
            yield
        finally:
            _release(storage, scan_id)


@contextlib.contextmanager
def _lease(storage: RemoteStorage, scan_id: str) -> Iterator[None]:
    """Its holder keeps changing it, which others can see without trusting any clock."""
    if seen := _content(storage):
        _log.info("%s is locked. Watching whether that scan is still alive.", storage.name)
        for _ in range(_MISSED_RENEWALS):
            time.sleep(RENEWAL_SECONDS)
            if _content(storage) not in (seen, b""):
                raise busy(storage)
    _renew(storage, scan_id)
    is_over = threading.Event()

    def keep() -> None:
        while not is_over.wait(RENEWAL_SECONDS):
            with contextlib.suppress(OSError):
                if holder(storage) == scan_id:
                    _renew(storage, scan_id)

    keeper = threading.Thread(target=keep, daemon=True)
    keeper.start()
    try:
        yield
    finally:
        is_over.set()
        keeper.join()
        _release(storage, scan_id)


def _renew(storage: RemoteStorage, scan_id: str) -> None:
    write_file(storage, LOCK, f"{scan_id} {secrets.token_hex(4)}".encode())


def _release(storage: Storage, scan_id: str) -> None:
    with contextlib.suppress(OSError):
        if holder(storage) == scan_id:
            storage.clear_staging()
            storage.remove([LOCK])


def _content(storage: Storage) -> bytes:
    try:
        return storage.read(LOCK)
    except FileNotFoundError:
        return b""


def busy(storage: Storage) -> SurveyError:
    return SurveyError(f"{storage.name}: another scan is writing this run")

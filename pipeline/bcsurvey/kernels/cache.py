"""Compiled entries, kept on disk as object files and loaded without numba.

An object file is named by a hash of everything that went into it, so it cannot go stale.
numba's own cache looks at one source file only, and takes a second to start.
"""

import contextlib
import fcntl
import functools
import hashlib
import importlib.metadata
import os
import stat
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

import llvmlite.binding as llvm

from bcsurvey.kernels.functions import Root
from bcsurvey.kernels.target import CHECKS_BOUNDS, processor, target_machine

_CHECKSUM_BYTES = hashlib.sha256().digest_size

_lock = threading.Lock()


def load(entry: Root) -> int:
    """The address of an entry's machine code."""
    with _lock:
        code = _stored(entry) or build(entry)
        engine = _engine()
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        return int(engine.get_function_address(_name(entry)))


@functools.cache
def _engine() -> llvm.ExecutionEngine:
    """It owns the loaded code. An entry's symbol is the name of its file, so no two clash."""
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())


def is_cached(entry: Root) -> bool:
    return _stored(entry) is not None


def build(entry: Root) -> bytes:
    """Compiles an entry and caches it if there is a place to, or waits for another process to."""
    with _turn(entry, waits=True):
        return _stored(entry) or _compile(entry)


def build_unless_taken(entry: Root) -> None:
    with _turn(entry, waits=False) as is_ours:
        if is_ours and not is_cached(entry):
            _compile(entry)


@contextlib.contextmanager
def _turn(entry: Root, *, waits: bool) -> Iterator[bool]:
    """The lock only saves work, so failing to get one is no error. It ends with its process."""
    with contextlib.ExitStack() as stack:
        try:
            lock = stack.enter_context((_writable_folder() / f"{_name(entry)}.lock").open("w"))
            fcntl.flock(lock, fcntl.LOCK_EX if waits else fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_ours = True
        except OSError:
            is_ours = False
        yield is_ours


def _compile(entry: Root) -> bytes:
    from bcsurvey.kernels.compiling.compiler import compile_entry

    code = compile_entry(entry, _name(entry))
    with contextlib.suppress(OSError):
        path = _writable_folder() / _name(entry)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
            partial.write(hashlib.sha256(code).digest() + code)
        Path(partial.name).chmod(0o644)  # Whoever may read the folder may use it.
        Path(partial.name).replace(path)
    return code


def _stored(entry: Root) -> bytes | None:
    """A cache that was filled beforehand, as in a container image, need not be writable."""
    for folder in (_preferred_folder, _writable_folder):
        with contextlib.suppress(OSError):
            content = (folder() / _name(entry)).read_bytes()
            checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            if hashlib.sha256(code).digest() == checksum:
                return code
    return None


def _name(entry: Root) -> str:
    module, name = entry.function.__module__, entry.function.__name__
    digest = hashlib.sha256(_toolchain() + entry.fingerprint).hexdigest()[:24]
    return f"{module}.{name}-{digest}.o"


def _preferred_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("BCSURVEY_CACHE_DIR") or Path(home, "bcsurvey"))


@functools.cache
def _writable_folder() -> Path:
    preferred = _preferred_folder()
    with contextlib.suppress(OSError):
        preferred.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=preferred).close()
        return preferred
    return _private_temporary_folder()


def _private_temporary_folder() -> Path:
    """For a user whose home is read-only. We run what is in it, so it must be theirs alone."""
    folder = Path(tempfile.gettempdir(), f"bcsurvey-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode != stat.S_IFDIR | 0o700:
        raise PermissionError(folder)
    return folder


@functools.cache
def _toolchain() -> bytes:
    versions = sys.version, importlib.metadata.version("numba"), llvm.llvm_version_info
    return repr((versions, processor(), CHECKS_BOUNDS)).encode()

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

from bcsurvey.kernels.functions import Entry

SYMBOL = "bcsurvey_entry"
CHECKS_BOUNDS = os.environ.get("BCSURVEY_CHECK_BOUNDS") == "1"

_CHECKSUM_BYTES = hashlib.sha256().digest_size

_lock = threading.Lock()
_engines: list[llvm.ExecutionEngine] = []  # They own the loaded code.


def load(entry: Entry) -> int:
    """The address of an entry's machine code."""
    with _lock:
        code = _stored(entry) or build(entry)
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        _engines.append(engine)
        return int(engine.get_function_address(SYMBOL))


def is_cached(entry: Entry) -> bool:
    return _stored(entry) is not None


def build(entry: Entry) -> bytes:
    """Compiles an entry and caches it if there is a place to, or waits for another process to."""
    with _turn(entry, waits=True):
        return _stored(entry) or _compile(entry)


def build_unless_taken(entry: Entry) -> None:
    with _turn(entry, waits=False) as is_ours:
        if is_ours and not is_cached(entry):
            _compile(entry)


@contextlib.contextmanager
def _turn(entry: Entry, *, waits: bool) -> Iterator[bool]:
    """The lock only saves work, so failing to get one is no error. It ends with its process."""
    with contextlib.ExitStack() as stack:
        try:
            lock = stack.enter_context(_path(entry).with_suffix(".lock").open("w"))
            fcntl.flock(lock, fcntl.LOCK_EX if waits else fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_ours = True
        except OSError:
            is_ours = False
        yield is_ours


def _compile(entry: Entry) -> bytes:
    from bcsurvey.kernels.compiler import compile_entry

    code = compile_entry(entry)
    with contextlib.suppress(OSError):
        path = _path(entry)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
            partial.write(hashlib.sha256(code).digest() + code)
        Path(partial.name).replace(path)
    return code


def target_machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    cpu, features = processor()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(cpu, features, opt=2, codemodel="jitdefault", jit=True)


def _stored(entry: Entry) -> bytes | None:
    try:
        content = _path(entry).read_bytes()
    except OSError:
        return None
    checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    return code if hashlib.sha256(code).digest() == checksum else None


def _path(entry: Entry) -> Path:
    module, name = entry.function.__module__, entry.function.__name__
    digest = hashlib.sha256(_toolchain() + entry.fingerprint).hexdigest()[:24]
    return _folder() / f"{module}.{name}-{digest}.o"


@functools.cache
def _folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    preferred = Path(os.environ.get("BCSURVEY_CACHE_DIR") or Path(home, "bcsurvey"))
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
def processor() -> tuple[str, str]:
    """The name and the features of this machine's CPU."""
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


@functools.cache
def _toolchain() -> bytes:
    versions = sys.version, importlib.metadata.version("numba"), llvm.llvm_version_info
    return repr((versions, processor(), CHECKS_BOUNDS)).encode()

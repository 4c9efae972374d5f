"""The folder that holds a run, on a disk or behind a URL. A file appears whole or not at all."""

import contextlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from bcsurvey.errors import SurveyError
from bcsurvey.sources import remote
from bcsurvey.sources.inputs import Input, input_name

if TYPE_CHECKING:
    import polars as pl

STAGING = ".staging"

NewFile = Callable[[], Path]


class LocalStorage:
    """Every method takes names relative to the run, with `/` between folders."""

    def __init__(self, path: str) -> None:
        self.name = input_name(path)
        self.root = Path(path).resolve()
        self.location = str(self.root)

    def open(self, name: str) -> IO[bytes]:
        return (self.root / name).open("rb")

    def read(self, name: str) -> bytes:
        return (self.root / name).read_bytes()

    def sizes(self, folder: str) -> dict[str, int]:
        """The size of everything directly in a folder, by base name. The folder may be missing."""
        sizes = {}
        with contextlib.suppress(FileNotFoundError), os.scandir(self.root / folder) as entries:
            for entry in entries:
                with contextlib.suppress(FileNotFoundError):  # A scan has just removed it.
                    sizes[entry.name] = entry.stat(follow_symlinks=False).st_size
        return sizes

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            (self.root / name).unlink(missing_ok=True)

    def remove_if_empty(self, folder: str) -> None:
        """Not for workers: another may have just made the folder for a file of its own."""
        with contextlib.suppress(OSError):
            (self.root / folder).rmdir()

    @contextlib.contextmanager
    def staging(self) -> Iterator[NewFile]:
        """Gives local paths at which to prepare files for `publish`. What is left is removed."""
        (self.root / STAGING).mkdir(exist_ok=True)
        paths = []

        def new_file() -> Path:
            paths.append(self.root / STAGING / secrets.token_hex(8))
            return paths[-1]

        try:
            yield new_file
        finally:
            for path in paths:
                path.unlink(missing_ok=True)

    def clear_staging(self) -> None:
        shutil.rmtree(self.root / STAGING, ignore_errors=True)

    def publish(self, staged: Path, name: str) -> None:
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        staged.replace(self.root / name)

    def scan(self, names: Sequence[str]) -> "pl.LazyFrame":
        import polars as pl

        paths = [self.root / name for name in names]
        return pl.scan_parquet(paths, glob=False, hive_partitioning=False)


class RemoteStorage:
    """The same through fsspec. It knows the URL's credentials, and no message of its shows them."""

    def __init__(self, url: str) -> None:
        self.name = input_name(url)
        self.location = url

    def open(self, name: str) -> IO[bytes]:
        with self._at(name) as (fs, path):
            file: IO[bytes] = fs.open(path, "rb")
            return file

    def read(self, name: str) -> bytes:
        with self._at(name) as (fs, path):
            return bytes(fs.cat_file(path))

    def sizes(self, folder: str) -> dict[str, int]:
        with contextlib.suppress(FileNotFoundError), self._at(folder) as (fs, path):
            listing = {entry["name"].rstrip("/"): entry for entry in fs.ls(path, detail=True)}
            if path in listing and listing.pop(path)["size"]:  # Empty, it only marks a folder.
                raise NotADirectoryError("Not a directory")
            return {name.rpartition("/")[2]: entry["size"] for name, entry in listing.items()}
        return {}

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            with contextlib.suppress(FileNotFoundError), self._at(name) as (fs, path):
                fs.rm_file(path)

    def remove_if_empty(self, folder: str) -> None:
        """An object store has no empty folders."""

    @contextlib.contextmanager
    def staging(self) -> Iterator[NewFile]:
        with tempfile.TemporaryDirectory(prefix="bcsurvey-") as folder:
            yield lambda: Path(folder, secrets.token_hex(8))

    def clear_staging(self) -> None:
        """Nothing is staged in the run itself."""

    def publish(self, staged: Path, name: str) -> None:
        with self._at(name) as (fs, path):
            if not _is_object_store(fs):  # There, this would try to create the bucket.
                fs.makedirs(path.rpartition("/")[0], exist_ok=True)
            fs.put_file(str(staged), path)

    def scan(self, names: Sequence[str]) -> "pl.LazyFrame":
        """Not through polars's own S3 client, which would need configuring apart from fsspec."""
        import polars as pl
        import pyarrow.dataset as ds
        import pyarrow.fs
        import pyarrow.parquet as pq

        with self._at("") as (fs, root):
            paths = [f"{root}/{name}" for name in names]
            files = pyarrow.fs.PyFileSystem(pyarrow.fs.FSSpecHandler(fs))
            schema = pq.read_schema(paths[0], filesystem=files)
        # Unlike `ds.dataset`, this sends no request for each file.
        parts = ds.FileSystemDataset.from_paths(paths, schema, ds.ParquetFileFormat(), files)
        return pl.scan_pyarrow_dataset(parts)

    @contextlib.contextmanager
    def _at(self, name: str) -> Iterator[tuple[Any, str]]:
        with remote.guarded(self.location):
            fs, root = remote.filesystem(self.location)
            fs.invalidate_cache()  # Other processes write here too.
            yield fs, f"{root.rstrip('/')}/{name}".rstrip("/")


Storage = LocalStorage | RemoteStorage


def storage_at(location: Input) -> Storage:
    if not (name := os.fspath(location)):
        raise SurveyError("the name of the run is empty")
    if name.startswith("file://"):
        return LocalStorage(name.removeprefix("file://"))
    return RemoteStorage(name) if remote.is_url(name) else LocalStorage(name)


def write_file(storage: Storage, name: str, content: bytes) -> None:
    with storage.staging() as new_file:
        staged = new_file()
        staged.write_bytes(content)
        storage.publish(staged, name)


def _is_object_store(fs: Any) -> bool:
    return bool(fs.async_impl)

"""`run.json`: what a run is, how it was made, and whether it is complete."""

from datetime import datetime
from typing import Annotated, Any

import msgspec

from bcsurvey.errors import SurveyError
from bcsurvey.store.layout import MANIFEST, is_batch_of
from bcsurvey.store.receipts import Tally, committed_batches
from bcsurvey.store.storage import Storage, write_file

FORMAT_VERSION = 2
"""Rises when an older release would misread a run. Every later release reads this version."""

# A table's name is a path, which a scan sweeps, so it must not lead out of the run.
_TableName = Annotated[str, msgspec.Meta(pattern=r"^(corpus/)?[\w-]+$")]


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    """A field that is added needs a default, so that earlier runs still open."""

    format_version: int = FORMAT_VERSION
    tool_version: str
    analysis_versions: dict[str, int]  # Of those that ran.
    config: dict[str, Any]
    label: str | None = None
    inputs: list[str]  # As given, without credentials.
    directory: str  # What relative inputs and sources count from.
    started: datetime  # Of the latest scan.
    finished: datetime | None = None
    complete: bool = False
    scan_id: str | None = None  # Of the latest scan.
    kept_batches: list[str] = []  # Until that ends, those of earlier scans that still count.
    tables: list[_TableName]
    table_bytes: dict[str, int] = {}  # Once it is complete, so that a lost part is noticed.
    table_checksums: dict[str, str] = {}  # Of the tables that are quick to check.
    omitted_tables: list[str] = []  # By `--only` or `--no-graphs`.
    modules: int = 0
    copies: int = 0  # The modules that are identical to another, which is counted for them.
    reused_modules: int = 0  # The modules that the latest scan did not analyse again.
    bitcode_bytes: int = 0
    failures: int = 0
    failed_steps: dict[str, str] = {}  # Why each analysis's corpus-wide step failed, if it did.
    skipped: dict[str, int] = {}  # By reason.

    def with_counts(self, tally: Tally) -> "Manifest":
        return msgspec.structs.replace(
            self,
            modules=tally.modules,
            reused_modules=tally.reused_modules,
            bitcode_bytes=tally.bitcode_bytes,
            failures=tally.failures,
            skipped=dict(sorted(tally.skipped.items())),
        )


class _Header(msgspec.Struct):
    """What every version of the format has."""

    format_version: int
    tool_version: str


def read_manifest(storage: Storage) -> Manifest:
    try:
        content = storage.read(MANIFEST)
        header = msgspec.json.decode(content, type=_Header)
        if not 1 <= header.format_version <= FORMAT_VERSION:
            raise SurveyError(
                f"{storage.name}: bcsurvey {header.tool_version} stored this run in format version "
                f"{header.format_version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade bcsurvey."
            )
        manifest = msgspec.json.decode(content, type=Manifest)
        return _from_format_1(manifest) if manifest.format_version == 1 else manifest
    except (FileNotFoundError, NotADirectoryError):
        raise SurveyError(
            f"{storage.name}: not a run, which is a folder with a {MANIFEST} in it. "
            "`bcsurvey scan` makes one."
        ) from None
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        raise SurveyError(f"{storage.name}: cannot read {MANIFEST}: {error}") from None


def _from_format_1(manifest: Manifest) -> Manifest:
    """There, graphs were part of the census, and link conflicts part of `tbaa`."""
    versions = dict(manifest.analysis_versions)
    if not manifest.omitted_tables:
        versions["graphs"] = 1
    if "tbaa" in versions:
        versions["tbaa-conflicts"] = 1
    return msgspec.structs.replace(manifest, analysis_versions=versions)


def counted_batches(storage: Storage, manifest: Manifest) -> set[str]:
    """Those that make up the run. An unfinished scan leaves the ones that it replaces in place."""
    batches, scan_id = committed_batches(storage), manifest.scan_id
    if manifest.complete or scan_id is None:
        return set(batches)
    kept = set(manifest.kept_batches)
    return {batch for batch in batches if batch in kept or is_batch_of(scan_id, batch)}


def write_manifest(storage: Storage, manifest: Manifest) -> None:
    write_file(storage, MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")

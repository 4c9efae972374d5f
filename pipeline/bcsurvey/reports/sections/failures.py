"""What was not analysed, and how to try again."""

import os
import shlex
from collections.abc import Iterator

import polars as pl

from bcsurvey.reports.blocks import Block, Paragraph, Verbatim
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import Scope
from bcsurvey.sources.names import possible_files


def blocks(scope: Scope) -> Iterator[Block | Ranking]:
    failures = scope.table("failures").select(
        *scope.dimensions(scope.by), "source", "code", "message"
    )
    yield Ranking("failures", "Inputs that failed", failures, ["code", "source"], nest=scope.by)
    counts = failures.group_by(*scope.by, "code").agg(inputs=pl.len().cast(pl.Int64))
    yield Ranking(
        "failure_codes", "By cause", counts, ["inputs"], ["inputs"], nest=scope.by, is_optional=True
    )
    skipped = scope.run.manifest.skipped.items()
    rows = pl.LazyFrame(list(skipped), {"reason": pl.String, "files": pl.Int64}, orient="row")
    yield Ranking("skipped", "Skipped, as holding no module", rows, ["files"], ["files"])
    if scope.run.has("skipped"):
        files = scope.table("skipped").select("source", "reason")
        yield Ranking(
            "skipped_files", "Skipped files", files, ["reason", "source"], is_optional=True
        )
    if not scope.run.manifest.complete:
        yield Ranking(
            "unfinished",
            "Not yet finished",
            scope.run.unfinished(),
            ["size_bytes"],
            ["size_bytes"],
            units={"size_bytes": "bytes"},
        )
    yield from _retry(scope, failures)


def _retry(scope: Scope, failures: pl.LazyFrame) -> Iterator[Block]:
    folder = scope.run.manifest.directory
    source = failures.select(pl.min("source")).collect().item()
    if source is None:
        return
    files = possible_files(source)  # `!` sets a member apart, but a file's name may have it too.
    present = (name for name in files if os.path.isfile(os.path.join(folder, name)))
    file = next(present, files[0])
    file = f"./{file}" if file.startswith("-") else file
    yield Paragraph("To try the first of them alone, in the folder where the scan ran:")
    yield Verbatim([shlex.join(["bcsurvey", "scan", file, "-o", "retry", "--workers", "1"])])

"""The names of a run's files. `docs/runs.md` describes them."""

import re
import secrets

MANIFEST = "run.json"
LOCK = ".lock"
PLAN = "_plan"
RECEIPTS = "_receipts"
ROLLUPS = "corpus"

EMPTY = "empty"
"""The part of a table that has no other, so that it still has a schema."""

WHOLE = "part"
"""The one part of a roll-up."""

_PART = re.compile(r"(empty|part|corpus-[\w-]+|batch-[0-9a-f]{8}-\d+)\.parquet")


def new_scan_id() -> str:
    return secrets.token_hex(4)


def batch_name(scan_id: str, number: int) -> str:
    return f"batch-{scan_id}-{number:06}"


def conclusion_name(analysis: str) -> str:
    return f"corpus-{analysis}"


def part_path(table: str, part: str) -> str:
    return f"{table}/{part}.parquet"


def rollup_table(name: str) -> str:
    return f"{ROLLUPS}/{name}"


def receipt_path(batch: str) -> str:
    return f"{RECEIPTS}/{batch}.json"


def part_name(file: str) -> str | None:
    """The part that a file in a table's folder holds. None for a file that no scan wrote."""
    match = _PART.fullmatch(file)
    return match[1] if match else None

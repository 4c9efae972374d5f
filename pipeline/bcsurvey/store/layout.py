"""The names of a run's files. `docs/runs.md` describes them."""

import re
import secrets

MANIFEST = "run.json"
LOCK = ".lock"
PLAN = "_plan"
INDEX = "_index"
RECEIPTS = "_receipts"
ROLLUPS = "corpus"

EMPTY = "empty"
"""The part of a table that has no other, so that it still has a schema."""

WHOLE = "part"
"""The one part of a roll-up."""

FAILED_STEPS = "corpus-steps"
"""The part of `failures` that has the corpus-wide steps."""

_BATCH = r"batch-[0-9a-f]{8}-\d+"
_PART = re.compile(rf"(empty|part|corpus-[\w-]+|{_BATCH})\.parquet")
_RECEIPT = re.compile(rf"({_BATCH})\.json")


def new_scan_id() -> str:
    return secrets.token_hex(4)


def batch_name(scan_id: str, number: int) -> str:
    return f"batch-{scan_id}-{number:06}"


def is_batch_of(scan_id: str, batch: str) -> bool:
    return batch.startswith(f"batch-{scan_id}-")


def conclusion_name(analysis: str, portion: int) -> str:
    return f"corpus-{analysis}-{portion}"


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


def receipt_name(file: str) -> str | None:
    """The batch that a receipt's file is of. None for a file that no scan wrote."""
    match = _RECEIPT.fullmatch(file)
    return match[1] if match else None

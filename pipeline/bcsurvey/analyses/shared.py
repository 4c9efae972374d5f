"""The tables that several analyses add rows to."""

from collections.abc import Sequence
from typing import NamedTuple

from bcsurvey.schema import COUNT, LABEL, MODULE_ID, REAL, TEXT, Column, FindingCode, Rows, Table

FINDINGS = Table(
    "findings",
    "finding in a module",
    (
        MODULE_ID,
        Column("code", TEXT, "What kind of finding; see [findings](findings.md)."),
        Column("severity", LABEL, "`error`, `warning` or `note`."),
        Column("subject", TEXT, "The root cause, in the same words in every module that has it."),
        Column("message", TEXT, "What was found."),
        Column("file", TEXT, "The subject's source file, where it is known."),
        Column("line", COUNT, "Its line."),
    ),
)

COSTS = Table(
    "costs",
    "module, migration and measure",
    (
        MODULE_ID,
        Column("migration", LABEL, "Where to, such as `mlir-22`; see [costs](costs.md)."),
        Column("measure", LABEL, "What is counted."),
        Column("value", REAL, "How much; null when it is not known."),
        Column("low", REAL, "The lower end of an estimate's range."),
        Column("high", REAL, "The upper end."),
        Column("unit", LABEL, "The unit of all three."),
        Column("basis", LABEL, "`exact`, `lower-bound` or `estimate`."),
    ),
)


class Finding(NamedTuple):
    module_id: int
    kind: FindingCode
    subject: str
    message: str
    file: str | None = None
    line: int | None = None


def finding_rows(findings: Sequence[Finding]) -> Rows:
    """For findings that are rare. Build common ones as columns, with `FINDINGS.rows`."""
    return FINDINGS.rows(
        module_id=[finding.module_id for finding in findings],
        code=[finding.kind.code for finding in findings],
        severity=[finding.kind.severity for finding in findings],
        subject=[finding.subject for finding in findings],
        message=[finding.message for finding in findings],
        file=[finding.file for finding in findings],
        line=[finding.line for finding in findings],
    )

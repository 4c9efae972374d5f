"""The gate: whether a run is acceptable, alone or against a baseline."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from bcsurvey.analyses.registry import FINDING_CODES
from bcsurvey.config import ConfigSource, load_config
from bcsurvey.gate import sarif
from bcsurvey.gate.matching import compare_findings, failures_lacking, mismatch, pair_modules
from bcsurvey.gate.metrics import compare_totals, totals
from bcsurvey.gate.provenance import RunSource, differences, name_of, opened, unfitness
from bcsurvey.gate.suppressions import Suppressor
from bcsurvey.gate.tables import coverage_of, failures_ranking, findings_ranking, with_keys
from bcsurvey.gate.thresholds import FAILING, judge
from bcsurvey.queries.summary import Fact
from bcsurvey.reports.document import Block, Document, Facts, Paragraph, Table, Unit
from bcsurvey.reports.ranking import Ranking, tabulate
from bcsurvey.schema import SEVERITIES
from bcsurvey.settings.check import CheckSettings
from bcsurvey.store.run import Run
from bcsurvey.text.quantities import counted


@dataclass(frozen=True)
class Check:
    """The outcome of the gate. `findings` and `failures` hold only those that fail it."""

    run: Run
    baseline: Run | None
    reasons: list[str]  # Why it failed.
    warnings: list[str]
    findings: pl.LazyFrame
    failures: pl.LazyFrame
    thresholds: pl.DataFrame
    suppressions: pl.DataFrame

    @property
    def passed(self) -> bool:
        return not self.reasons

    def __bool__(self) -> bool:
        """So that `assert check(run)` can fail."""
        return self.passed

    def document(self, top: int | None = 10) -> Document:
        outcome = "passed" if self.passed else "failed"
        new = "New findings" if self.baseline else "Findings"
        failed = "Newly failed inputs" if self.baseline else "Failed inputs"
        blocks: list[Block | Ranking] = [
            Paragraph("Nothing fails the check.", "good")
            if self.passed
            else Paragraph(f"Failed: {'; '.join(self.reasons)}.", "error"),
            coverage_of("Run", self.run),
            *([coverage_of("Baseline", self.baseline)] if self.baseline else []),
            *(Paragraph(warning, "warning") for warning in self.warnings),
            findings_ranking("findings", new, self.findings),
            Facts(self._remedies()),
            failures_ranking("failures", failed, self.failures),
            _thresholds_table(self.thresholds),
            Table("suppressions", "Suppressions", self.suppressions),
        ]
        return Document(
            f"Check of {name_of(self.run)}: {outcome}",
            [_hidden_if_empty(block) for block in tabulate(blocks, top)],
            {"passed": self.passed, "reasons": self.reasons, "warnings": self.warnings},
        )

    def sarif(self) -> str:
        """What fails the check, as a SARIF 2.1.0 log."""
        return sarif.render(self.run, self.findings, self.failures, self.thresholds)

    def _remedies(self) -> list[Fact]:
        codes = self.findings.select("code").unique().sort("code").collect()["code"]
        return [Fact(code, FINDING_CODES[code].remedy) for code in codes if code in FINDING_CODES]


def check(run: RunSource, baseline: RunSource | None = None, config: ConfigSource = None) -> Check:
    """Judges a run by the `[check]` section of `config`. Without a baseline, everything is new."""
    settings = load_config(config).check
    run = opened(run)
    baseline = None if baseline is None else opened(baseline)
    suppressor = Suppressor(run, settings.suppress)
    is_grave = pl.col("severity").is_in(SEVERITIES[: SEVERITIES.index(settings.fail_on) + 1])
    findings, failures = suppressor.table("findings").filter(is_grave), suppressor.table("failures")
    suppressions = suppressor.usage()
    warnings = list(_idle(suppressions))
    if baseline is not None:
        pairs = pair_modules(baseline.table("modules"), run.table("modules"))
        _, findings = compare_findings(baseline.table("findings").filter(is_grave), findings, pairs)
        failures = failures_lacking(failures, baseline.table("failures"))
        warnings += [*differences(baseline, run), *mismatch(pairs)]
    is_whole = run.manifest.complete and run.manifest.modules > 0
    thresholds = judge(
        settings.threshold, _metrics(suppressor, baseline, settings), is_whole=is_whole
    )
    reasons = _reasons(run, "new " if baseline else "", findings, failures, thresholds)
    findings = with_keys(findings, run)
    return Check(run, baseline, reasons, warnings, findings, failures, thresholds, suppressions)


def _metrics(run: Suppressor, baseline: Run | None, settings: CheckSettings) -> pl.DataFrame:
    if not settings.threshold:
        return pl.DataFrame(schema={"metric": pl.String})
    new = totals(run.table)
    old = totals(Suppressor(baseline, settings.suppress).table) if baseline else new.clear()
    return compare_totals(old, new)


def _reasons(
    run: Run, new: str, findings: pl.LazyFrame, failures: pl.LazyFrame, thresholds: pl.DataFrame
) -> list[str]:
    severities = dict(findings.group_by("severity").len().collect().rows())
    counts = {
        **{f"{new}{severity} finding": severities.get(severity, 0) for severity in SEVERITIES},
        f"{new}failed input": failures.select(pl.len()).collect().item(),
        "unmet threshold": thresholds.filter(pl.col("status").is_in(FAILING)).height,
    }
    return [
        *filter(None, [unfitness(run)]),
        *(counted(count, noun) for noun, count in counts.items() if count),
    ]


def _idle(suppressions: pl.DataFrame) -> Iterator[str]:
    for rule in suppressions.iter_rows(named=True):
        name = f"The suppression of {rule['code']} ({rule['reason']})"
        if rule["expired"]:
            yield f"{name} expired after {rule['until']}."
        elif not rule["matches"]:
            yield f"{name} matches nothing."


def _thresholds_table(thresholds: pl.DataFrame) -> Table:
    units: dict[str, Unit] = dict.fromkeys(("old", "new", "change"), "by-row")
    signed = ["change", "percent"]
    return Table("thresholds", "Thresholds", thresholds, units | {"percent": "share"}, signed)


def _hidden_if_empty(block: Block) -> Block:
    if isinstance(block, Table) and block.rows.is_empty():
        return replace(block, is_data_only=True)
    return block

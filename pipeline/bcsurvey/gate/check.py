"""The gate: whether a run is acceptable, alone or against a baseline."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from bcsurvey.analyses.registry import ANALYSIS_OF, BY_NAME, FINDING_CODES, chosen
from bcsurvey.analyses.summaries import summaries
from bcsurvey.config import ConfigSource, load_config
from bcsurvey.errors import NotAnalysedError
from bcsurvey.gate import changes, sarif
from bcsurvey.gate.matching import Pairing, failures_lacking
from bcsurvey.gate.metrics import analysis_of, compare_totals, totals
from bcsurvey.gate.sides import RunSource, Side, differences, name_of, opened, unfitness
from bcsurvey.gate.suppressions import Suppressor
from bcsurvey.gate.tables import failures_ranking, findings_ranking, for_review
from bcsurvey.gate.thresholds import FAILING, judge
from bcsurvey.queries.summary import Fact
from bcsurvey.reports.blocks import Block, Facts, Paragraph, Points, Table, Unit
from bcsurvey.reports.document import Document
from bcsurvey.reports.ranking import Ranking, tabulate
from bcsurvey.schema import SEVERITIES
from bcsurvey.settings.check import CheckSettings, Threshold
from bcsurvey.store.run import Run
from bcsurvey.text.quantities import counted


@dataclass(frozen=True)
class Check:
    """The outcome of the gate. `findings` and `failures` hold only those that fail it."""

    run: Run
    baseline: Run | None
    reasons: list[str]  # Why it failed.
    warnings: list[str]
    changes: list[Paragraph]  # What got worse and better, whether or not that fails the check.
    coverage: list[Paragraph]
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
            Points(self.changes),
            *self.coverage,
            *(Paragraph(warning, "warning") for warning in self.warnings),
            findings_ranking("findings", new, self.findings),
            Facts(self._remedies()),
            failures_ranking("failures", failed, self.failures),
            _thresholds_table(self.thresholds),
            Table("suppressions", "Suppressions", self.suppressions),
        ]
        return Document(
            f"Check of {name_of(self.run)}: {outcome}",
            [for_review(block) for block in tabulate(blocks, top)],
            {"passed": self.passed, "reasons": self.reasons, "warnings": self.warnings},
        )

    def sarif(self) -> str:
        """What fails the check, as a SARIF 2.1.0 log."""
        return sarif.render(self.run, self.findings, self.failures, self.thresholds)

    def _remedies(self) -> list[Fact]:
        codes = self.findings.select("code").unique().sort("code").collect()["code"]
        return [Fact(code, FINDING_CODES[code].remedy) for code in codes if code in FINDING_CODES]


def check(
    run: RunSource,
    baseline: RunSource | None = None,
    config: ConfigSource = None,
    *,
    only: str | Iterable[str] | None = None,
) -> Check:
    """Judges a run by the `[check]` section of `config`. Without a baseline, everything is new.

    `only` names the analyses to gate on. By default, it is all that the run has.
    """
    whole = load_config(config)
    settings, only = whole.check, whole.execution.only if only is None else only
    run, baseline = opened(run), None if baseline is None else opened(baseline)
    analyses = [analysis.name for analysis in chosen(only)]
    named = [] if only is None else analyses
    limits = [each for each in settings.threshold if analysis_of(each.metric) in analyses]
    _require(run, [analysis_of(each.metric) for each in limits] if only is None else analyses)
    suppressor = Suppressor(run, settings.suppress)
    new = Side(run, analyses, suppressor.table)
    findings, failures = _grave(new, settings), new.table("failures")
    suppressions = suppressor.usage()
    warnings, coverage = list(_idle(suppressions, new.analyses)), [new.coverage("Run")]
    said: list[Paragraph] = []
    old = None
    if baseline is not None:
        _require(baseline, named)
        old = Side(baseline, new.analyses, Suppressor(baseline, settings.suppress).table)
        pairing = Pairing(Side(baseline, new.analyses), new)
        _, findings = pairing.findings(_grave(pairing.old, settings), findings)
        if settings.migration_findings == "worsening":
            findings = _worsening(findings, pairing)
        findings = pl.concat([findings, *_new_blockers(pairing, named)]).unique()
        failures = failures_lacking(failures, baseline.table("failures"))
        warnings += [*differences(baseline, run), *pairing.warnings()]
        if set(new.analyses) - {*old.analyses, "graphs"}:
            warnings.append("The findings of an analysis that the baseline lacks all count as new.")
        said += changes.of_new_failures(failures, pairing)
        said += changes.of_findings(new.with_keys(findings), new, is_new=True)
        said += changes.of_modules(pairing, named)
        coverage.append(old.coverage("Baseline"))
    is_whole = run.manifest.complete and run.manifest.modules > 0
    thresholds = judge(limits, _metrics(old, new, limits), is_whole=is_whole)
    return Check(
        run,
        baseline,
        _reasons(run, "new " if baseline else "", findings, failures, thresholds),
        warnings,
        changes.worst_first(said),
        coverage,
        new.with_keys(findings),
        failures,
        thresholds,
        suppressions,
    )


def _require(run: Run, analyses: Iterable[str]) -> None:
    """A gate that cannot see must not open."""
    lacking = [name for name in dict.fromkeys(analyses) if name not in run.analyses]
    if named := ",".join(name for name in lacking if not BY_NAME[name].is_supporting):
        raise NotAnalysedError(
            f"{run.path}: {named} was not analysed, so it cannot be checked. "
            f"Scan again with `--only {named}` to add it."
        )


def _grave(side: Side, settings: CheckSettings) -> pl.LazyFrame:
    severity = pl.col("severity")
    is_grave = severity.is_in(SEVERITIES[: SEVERITIES.index(settings.fail_on) + 1])
    strict = [name for name, each in summaries(side.analyses).items() if each.warnings_fail]
    codes = [kind.code for name in strict for kind in BY_NAME[name].findings]
    return side.table("findings").filter(
        is_grave | (severity.eq("warning") & pl.col("code").is_in(codes))
    )


def _worsening(findings: pl.LazyFrame, pairing: Pairing) -> pl.LazyFrame:
    """Less the findings of a migration in modules whose verdicts are known to be no worse."""
    for name, summary in summaries(pairing.old.analyses).items():
        if summary.verdicts:
            verdicts = pairing.verdicts(name)
            is_no_worse = (pl.col("new") <= pl.col("old")).fill_null(False)
            steady = verdicts.group_by("module_id").agg(steady=is_no_worse.all()).filter("steady")
            ids = steady.select("module_id").collect().to_series()
            is_own = pl.col("code").is_in([kind.code for kind in BY_NAME[name].findings])
            findings = findings.remove(is_own & pl.col("module_id").is_in(ids.implode()))
    return findings


def _new_blockers(pairing: Pairing, named: Collection[str]) -> Iterator[pl.LazyFrame]:
    """Of a wanted migration that has no errors, the new warnings in modules that ceased to pass."""
    for name, summary in summaries(pairing.old.analyses).items():
        if not summary.verdicts or changes.has_errors(name):
            continue
        passed, passes = (pl.col(side).is_in(summary.verdicts.passing) for side in ("old", "new"))
        lost = pairing.verdicts(name).filter(passed, ~passes).collect()
        if lost.height and (name in named or pairing.new.wants(name)):
            codes = [kind.code for kind in BY_NAME[name].findings]
            old, new = (
                side.table("findings").filter(pl.col("code").is_in(codes), severity="warning")
                for side in (pairing.old, pairing.new)
            )
            yield pairing.findings(old, new)[1].join(lost.lazy(), on="module_id", how="semi")


def _metrics(old: Side | None, new: Side, limits: Sequence[Threshold]) -> pl.DataFrame:
    if not limits:
        return pl.DataFrame(schema={"metric": pl.String})
    now = totals(new)
    return compare_totals(totals(old) if old else now.clear(), now)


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


def _idle(suppressions: pl.DataFrame, analyses: Collection[str]) -> Iterator[str]:
    for rule in suppressions.iter_rows(named=True):
        name = f"The suppression of {rule['code']} ({rule['reason']})"
        if rule["expired"]:
            yield f"{name} expired after {rule['until']}."
        elif not rule["matches"] and ANALYSIS_OF.get(rule["code"], "census") in analyses:
            yield f"{name} matches nothing."


def _thresholds_table(thresholds: pl.DataFrame) -> Table:
    units: dict[str, Unit] = dict.fromkeys(("old", "new", "change"), "by-row")
    signed = ["change", "percent"]
    return Table("thresholds", "Thresholds", thresholds, units | {"percent": "share"}, signed)

"""How much of its input a run speaks for. Every report says so."""

from typing import Any

from bcsurvey.analyses.registry import CHOICES
from bcsurvey.reports.blocks import Paragraph
from bcsurvey.store.run import Run
from bcsurvey.text.quantities import counted, quantity


def coverage(run: Run, copies: int) -> Paragraph:
    manifest = run.manifest
    size = quantity(manifest.bitcode_bytes, "bytes")
    text = f"Coverage: {counted(manifest.modules, 'module')} analysed ({size}),"
    if copies:
        text += (
            f" {copies:,} of them {'a copy' if copies == 1 else 'copies'} that totals leave out,"
        )
    text += (
        f" {counted(manifest.failures, 'input')} failed, {sum(manifest.skipped.values()):,} skipped"
    )
    if manifest.skipped:
        text += f" ({', '.join(f'{why}: {count:,}' for why, count in manifest.skipped.items())})"
    if absent := not_analysed(run):
        text += f". Not analysed: {', '.join(absent)}"
    if manifest.failed_steps:
        text += f". The corpus-wide step of {', '.join(manifest.failed_steps)} failed"
        return Paragraph(f"{text}, so its findings are unknown.", "error")
    if not manifest.complete:
        text += ". The run is incomplete: link conflicts and costs are not yet worked out"
        return Paragraph(f"{text}. Repeat the scan to finish it.", "error")
    return Paragraph(f"{text}.", "warning" if manifest.failures else "plain")


def not_analysed(run: Run) -> list[str]:
    """Graph tables are left out, since no figure comes from them."""
    return [name for name in CHOICES if name not in run.analyses and name != "graphs"]


def about(run: Run, copies: int) -> dict[str, Any]:
    """The same for machines, with where the figures come from."""
    manifest = run.manifest
    return {
        "run": run.path,
        "label": manifest.label,
        "finished": manifest.finished,
        "tool_version": manifest.tool_version,
        "analysis_versions": manifest.analysis_versions,
        "coverage": {
            "complete": manifest.complete,
            "modules": manifest.modules,
            "copies": copies,
            "not_analysed": not_analysed(run),
            "failures": manifest.failures,
            "skipped": manifest.skipped,
        },
    }

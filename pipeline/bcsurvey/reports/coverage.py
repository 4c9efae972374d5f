"""How much of its input a run speaks for. Every report says so."""

from typing import Any

from bcsurvey.reports.cells import counted, quantity
from bcsurvey.reports.document import Paragraph
from bcsurvey.store.run import Run


def coverage(run: Run) -> Paragraph:
    manifest = run.manifest
    size = quantity(manifest.bitcode_bytes, "bytes")
    text = (
        f"Coverage: {counted(manifest.modules, 'module')} analysed ({size}),"
        f" {counted(manifest.failures, 'input')} failed, {sum(manifest.skipped.values()):,} skipped"
    )
    if manifest.skipped:
        text += f" ({', '.join(f'{why}: {count:,}' for why, count in manifest.skipped.items())})"
    if not manifest.complete:
        text += ". The run is incomplete: link conflicts and costs are not yet worked out"
        return Paragraph(f"{text}. Repeat the scan to finish it.", "error")
    return Paragraph(f"{text}.", "warning" if manifest.failures else "plain")


def about(run: Run) -> dict[str, Any]:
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
            "failures": manifest.failures,
            "skipped": manifest.skipped,
        },
    }

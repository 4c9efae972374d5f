"""The rows on soundness for one batch."""

from collections.abc import Iterator

import numpy as np

from bcsurvey.analyses.context import Context
from bcsurvey.analyses.shared import Finding, finding_rows
from bcsurvey.analyses.soundness import spec
from bcsurvey.bitcode.keep import Keep
from bcsurvey.bitcode.strings import string_text
from bcsurvey.models.soundness.model import Outcome, Soundness, soundness
from bcsurvey.schema import Rows, labels
from bcsurvey.sources.limits import Limits

KEEPS = Keep.INSTRUCTIONS


def soundness_of(context: Context) -> Soundness:
    """For `context.shared`."""
    llvm_check = context.config.of(spec.SoundnessSettings).llvm_check
    return soundness(context.batch, context.sources, llvm_check, context.config.of(Limits))


def analyse(context: Context) -> Iterator[Rows]:
    model = context.shared(soundness_of)
    outcomes = np.minimum(model.outcomes(), Outcome.REFUSED)
    is_checked = np.zeros(len(outcomes), bool)
    findings = []
    for module, opinion in model.opinions.items():
        is_checked[module] = opinion.action != "unknown"
        if not is_checked[module]:
            module_id = context.module_ids[module]
            findings.append(Finding(module_id, spec.UNCHECKED, "LLVM's check", opinion.reason))
    yield spec.SOUNDNESS.rows(
        module_id=context.module_ids,
        outcome=labels(outcomes, spec.OUTCOMES),
        llvm_checked=is_checked,
    )
    # The census tells of debug info that was lost as a text was assembled.
    for module in np.flatnonzero(outcomes > model.lost_debug_info).tolist():
        findings.append(_finding(context, model, module, outcomes[module]))
    if findings:
        yield finding_rows(findings)


def _finding(context: Context, model: Soundness, module: int, outcome: int) -> Finding:
    module_id, row, reason = context.module_ids[module], model.checked[module], model.reason(module)
    if outcome == Outcome.REFUSED:
        cause = " It calls the `llvm.coro.end` of an older LLVM." * bool(row["calls_old_coro_end"])
        return Finding(module_id, spec.REFUSED, reason, f"LLVM 22 says `{reason}`.{cause}")
    symbol, file = (string_text(context.batch, row[name]) for name in ("symbol", "file"))
    message = f"LLVM says `{reason}`{f' of {symbol}' if symbol else ''}, and strips all debug info."
    return Finding(module_id, spec.STRIPPED, reason, message, file or None, row["line"] or None)

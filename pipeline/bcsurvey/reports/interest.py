"""Whether a migration matters to the reader of a run."""

from bcsurvey.analyses.registry import BY_NAME
from bcsurvey.queries.summary import Headline
from bcsurvey.reports.coverage import not_analysed
from bcsurvey.store.run import Run


def is_wanted(run: Run, migration: str, headline: Headline) -> bool:
    """The modules suggest it, or the scan chose it with `--only` or gave it a setting."""
    section = BY_NAME[migration].settings
    is_configured = section is not None and run.config.of(section) != section()
    is_chosen = run.manifest.format_version > 1 and bool(not_analysed(run))  # 1 had no choice.
    return headline.is_wanted or is_configured or is_chosen

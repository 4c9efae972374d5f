"""How a scan is run."""

from bcsurvey.settings import Section


class ExecutionSettings(Section, frozen=True):
    """The `[execution]` section."""

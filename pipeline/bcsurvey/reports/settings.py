"""How reports group and filter."""

from bcsurvey.settings import Section


class ReportSettings(Section, frozen=True):
    """The `[report]` section."""

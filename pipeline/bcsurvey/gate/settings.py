"""What makes `check` fail."""

from bcsurvey.settings import Section


class CheckSettings(Section, frozen=True):
    """The `[check]` section."""

"""Limits on what an input may claim."""

from bcsurvey.settings import Section


class Limits(Section, frozen=True):
    """The `[limits]` section."""

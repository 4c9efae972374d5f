"""The one exception that users are meant to see."""


class SurveyError(Exception):
    """Bad usage, configuration or input. Commands print the message and exit with status 2."""


class NotAnalysedError(SurveyError):
    """A run lacks what was asked of it, since its scan did not choose that analysis."""

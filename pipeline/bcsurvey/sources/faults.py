"""The ways in which reading fails. `reading.read` turns each into a `Failure`."""

from enum import StrEnum


class Code(StrEnum):
    """The `code` of a failure. `docs/inputs.md` explains each."""

    UNREADABLE = "unreadable"
    NOT_BITCODE = "not-bitcode"
    DAMAGED_CONTAINER = "damaged-container"
    DAMAGED_BITCODE = "damaged-bitcode"
    INVALID_TEXT = "invalid-text"
    UNSUPPORTED = "unsupported"
    OVER_LIMIT = "over-limit"
    # These come after reading, and `docs/runs.md` explains them.
    ANALYSIS_ERROR = "analysis-error"
    CRASHED = "crashed"
    TIMED_OUT = "timed-out"


class InputError(Exception):
    """Ends the reading of one file or member; its neighbours are still read."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code


class FileLimitError(Exception):
    """Ends the reading of a whole file, however deep in it the limit was reached."""


def damaged(message: str) -> InputError:
    return InputError(Code.DAMAGED_CONTAINER, message)


def unreadable(error: OSError) -> InputError:
    return InputError(Code.UNREADABLE, error.strerror or str(error))

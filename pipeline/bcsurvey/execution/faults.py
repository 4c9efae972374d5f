"""Finding the input that makes a whole group fail, and saying what it did."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from bcsurvey.processes.pool import CrashError, HangError
from bcsurvey.sources.faults import Code
from bcsurvey.sources.items import Failure

T = TypeVar("T")
R = TypeVar("R")

_WAYS = 8  # More than two, since each round may cost a new process or a whole timeout.
_QUOTED_CHARACTERS = 300
_PASSING = {Code.UNREADABLE, Code.ANALYSIS_ERROR, Code.CRASHED, Code.TIMED_OUT}


def may_pass(failures: Iterable[Failure]) -> bool:
    """Whether another try might go better, so that the outcome must not be reused."""
    return any(failure.code in _PASSING for failure in failures)


def isolate(
    attempt: Callable[[list[T]], R],
    group: list[T],
    blame: Callable[[T, Exception], R],
    errors: type[Exception] = Exception,
) -> Iterator[R]:
    """Attempts the group, or else its pieces, in order. One that fails alone is blamed."""
    try:
        result = attempt(group)
    except errors as error:
        if len(group) <= 1:
            yield blame(group[0], error)
            return
    else:
        yield result
        return
    step = -(-len(group) // _WAYS)
    for start in range(0, len(group), step):
        yield from isolate(attempt, group[start : start + step], blame, errors)


def failure_of(source: str, key: str, error: Exception) -> Failure:
    if isinstance(error, HangError):
        return Failure(source, key, Code.TIMED_OUT.value, f"a step took {describe(error)}")
    if isinstance(error, CrashError):
        return Failure(source, key, Code.CRASHED.value, f"the process died: {describe(error)}")
    return Failure(source, key, Code.ANALYSIS_ERROR.value, describe(error))


def describe(error: BaseException) -> str:
    if isinstance(error, HangError):
        return f"{error.ending}, which is execution.timeout_seconds"
    if isinstance(error, CrashError):
        return f"{error.ending}. {error.stderr[-_QUOTED_CHARACTERS:]}".removesuffix(". ")
    text = f"{type(error).__name__}: {str(error)[:_QUOTED_CHARACTERS]}"
    return text.encode(errors="backslashreplace").decode()

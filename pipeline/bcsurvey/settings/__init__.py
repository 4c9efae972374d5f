"""The base of every section of the configuration."""

import difflib
from collections.abc import Iterable
from typing import Annotated, TypeVar

import msgspec

Positive = Annotated[int, msgspec.Meta(gt=0)]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A TOML table. Every key has a default, and a key that is not declared is an error."""


_S = TypeVar("_S", bound=Section)


class Settings(Section, frozen=True):
    """A whole configuration, as code below `config.py` sees it."""

    def of(self, section: type[_S]) -> _S:
        return next(each for each in msgspec.structs.astuple(self) if isinstance(each, section))


def nearest(mistyped: str, known: Iterable[str]) -> str:
    """A hint to add to a message, if any name is close."""
    close = difflib.get_close_matches(mistyped, list(known), n=1)
    return f" (did you mean `{close[0]}`?)" if close else ""

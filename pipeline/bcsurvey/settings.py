"""The base of every section of the configuration."""

import difflib
from collections.abc import Iterable
from typing import Annotated

import msgspec

Positive = Annotated[int, msgspec.Meta(gt=0)]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A TOML table. Every key has a default, and a key that is not declared is an error."""


def nearest(mistyped: str, known: Iterable[str]) -> str:
    """A hint to add to a message, if any name is close."""
    close = difflib.get_close_matches(mistyped, list(known), n=1)
    return f" (did you mean `{close[0]}`?)" if close else ""

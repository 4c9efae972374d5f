"""The base of every section of the configuration."""

from typing import Annotated

import msgspec

Positive = Annotated[int, msgspec.Meta(gt=0)]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A TOML table. Every key has a default, and a key that is not declared is an error."""

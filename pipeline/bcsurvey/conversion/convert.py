"""Moved to `fixing`."""

from bcsurvey.fixing.convert import Converted, convert_tbaa

__all__ = ["Converted", "convert_tbaa"]

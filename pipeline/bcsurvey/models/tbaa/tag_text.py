"""A tag in words, as it was written, however malformed."""

from bcsurvey.bitcode.access import element, integer, is_integer, is_node, length, string_of
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.strings import string_text
from bcsurvey.kernels import NONE
from bcsurvey.models.tbaa.formats import operand, starts_with_node

_MOST_OPERANDS = 8


def tag_text(batch: Batch, tag: int) -> str:
    """For example `!{bag, int, 8}`, with each type node shown by its name."""
    count = length(batch, tag)
    items = [element(batch, tag, index) for index in range(min(count, _MOST_OPERANDS))]
    words = [_operand_text(batch, item) for item in items] + ["..."] * (count > _MOST_OPERANDS)
    return "!{" + ", ".join(words) + "}"


def _operand_text(batch: Batch, item: int) -> str:
    if is_node(batch, item):
        name = operand(batch, item, 2 if starts_with_node(batch, item) else 0)
        return string_text(batch, string_of(batch, name)) or "(unnamed)"
    if is_integer(batch, item):
        return str(integer(batch, item))
    if string_of(batch, item) != NONE:
        return f'"{string_text(batch, string_of(batch, item))}"'
    return "null" if item == NONE else "(value)"

"""How alike the paths of two places are."""

from bcsurvey.analyses.programs.index import Index
from bcsurvey.kernels import NONE, kernel
from bcsurvey.kernels.bits import trailing_zeros

_SEPARATORS = (ord("/"), ord("!"))
_LONGEST_LIKENESS = 1 << 12


@kernel
def nearness(index: Index, one: int, other: int) -> int:
    """It grows with the folders that they share, and is greatest within one home."""
    begin, length = index.path_offsets[one], shared_beginning(index, one, other)
    while length and index.paths[begin + length - 1] not in _SEPARATORS:
        length -= 1
    return 2 * length + (index.places[one].home == index.places[other].home)


@kernel
def shared_beginning(index: Index, one: int, other: int) -> int:
    paths, first, second = index.paths, index.path_offsets[one], index.path_offsets[other]
    room = _room(index, one, other)
    for length in range(0, room, 8):
        difference = paths.word_at(first + length) ^ paths.word_at(second + length)
        if difference:
            return min(length + (trailing_zeros(difference) >> 3), room)
    return room


@kernel
def shared_ending(index: Index, one: int, other: int) -> int:
    """0 if `one` is NONE."""
    if one == NONE:
        return 0
    paths, first, second = index.paths, index.path_offsets[one + 1], index.path_offsets[other + 1]
    room, length = _room(index, one, other), 0
    while length < room and paths[first - 1 - length] == paths[second - 1 - length]:
        length += 1
    return length


@kernel
def _room(index: Index, one: int, other: int) -> int:
    offsets = index.path_offsets
    shorter = min(offsets[one + 1] - offsets[one], offsets[other + 1] - offsets[other])
    return min(shorter, _LONGEST_LIKENESS)

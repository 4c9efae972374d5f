"""Operations on bits that compile to one instruction. Python runs these plain forms."""


def trailing_zeros(word: int) -> int:
    """How many zero bits lie below the lowest one of a word that is not zero."""
    return (word & -word).bit_length() - 1


def gather_bits(word: int, mask: int) -> int:
    """The bits of `word` that `mask` selects, moved together at the low end."""
    places = [place for place in range(64) if mask >> place & 1]
    return sum((word >> place & 1) << index for index, place in enumerate(places))


def bit_length(word: int) -> int:
    """How many bits there are up to the highest one that is set. `word` must be above 0."""
    return word.bit_length()


def byte_swap(word: int) -> int:
    """The word with its eight bytes in reverse order."""
    return int.from_bytes(word.to_bytes(8, "little", signed=True), "big", signed=True)

"""Operations on bits that compile to one instruction."""


def trailing_zeros(word: int) -> int:
    """How many zero bits lie below the lowest one of a word that is not zero."""
    return (word & -word).bit_length() - 1

"""Why a module could not be read."""


class DamagedBitcodeError(Exception):
    """The bytes are not a well-formed module. The message names the cause."""


class SummaryIndexError(Exception):
    """The bytes are a ThinLTO index: a module block with a summary and no IR."""

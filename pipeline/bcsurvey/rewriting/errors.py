"""Why something cannot be written."""


class RefusedError(Exception):
    """Rewriting a module or a file would fail, or lose something. The message names the cause."""

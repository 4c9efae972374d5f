"""Keeps text from an input from acting on a terminal."""


def printable(text: str) -> str:
    """The text, with control and other invisible characters written as escapes."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)

"""Makes names and paths short enough to read."""


def short_name(name: str) -> str:
    return name


def short_path(path: str) -> str:
    return path

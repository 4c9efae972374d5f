"""How reports group and filter."""

from bcsurvey.settings import Section

DIMENSIONS = (
    "producer",
    "compiler",
    "language",
    "target",
    "package",
    "part",
    "folder",
    "group",
    "module",
)
"""What modules can be grouped and chosen by."""

ROW_FILTERS = ("code", "severity", "name")
"""What the rows of the tables that have such a column can be chosen by."""


class ReportSettings(Section, frozen=True):
    """The `[report]` section. In a pattern, `*` stands for any text and `?` for one character."""

    # A name, and patterns for a module's `source` or `key`. The first group that matches counts.
    groups: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 (msgspec copies it)
    # The source files that `--hide-system` leaves out.
    system_paths: tuple[str, ...] = (
        "/usr/include/*",
        "/usr/lib/*",
        "/usr/lib64/*",
        "/usr/bin/../*",
        "/usr/local/include/*",
        "*/include/c++/*",
        "*/lib/clang/*",
        "*.sdk/usr/include/*",
        "/rustc/*",
        "*/lib/rustlib/*",
    )

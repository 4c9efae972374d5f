"""The links that users configure. Their section is `[tbaa]`, as released."""

from bcsurvey.settings import Section


class TbaaSettings(Section, frozen=True):
    """The `[tbaa]` section."""

    # Modules that are linked together: a name, and shell patterns for their `source` or `key`.
    link_groups: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 (msgspec copies it)

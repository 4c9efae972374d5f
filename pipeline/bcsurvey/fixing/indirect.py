"""Files that only name others: thin archives and symbolic links.

In the output they must name the repaired files, or a link would quietly take the old ones.
"""

import os
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath

from bcsurvey.rewriting.errors import RefusedError
from bcsurvey.sources.files import open_unit
from bcsurvey.sources.formats import ar
from bcsurvey.sources.limits import Allowance, Limits
from bcsurvey.sources.units import Unit


def check_thin_archive(unit: Unit, path: PurePosixPath, limits: Limits) -> None:
    """Raises `RefusedError` unless a copy at `path` would name members within the output.

    The copy keeps the members' old sizes, for which linkers ask the files themselves.
    """
    if unit.source == unit.origin:
        raise RefusedError(
            "a thin archive only names its members. Give those, or a folder that holds them too"
        )
    with open_unit(unit, Allowance(limits)) as file:
        for member in (header for header in ar.headers(file) if not header.is_table):
            place = posixpath.normpath(path.parent / member.name)
            if place.startswith(("/", "../")) or member.origin is not None:
                raise RefusedError(
                    f"a copy of this thin archive would not lead to the repaired {member.name}."
                    " Make it anew from the repaired members"
                )


def links_to(
    written: Mapping[str, PurePosixPath], units: Iterable[Unit]
) -> Iterator[tuple[Unit, PurePosixPath]]:
    """Each symbolic link to a written file, and that file's path. `written` has those by source."""
    local = [unit for unit in units if not unit.url]
    if links := [unit for unit in local if unit.skip and os.path.islink(unit.path)]:
        paths = {
            os.path.realpath(unit.path): written[unit.source]
            for unit in local
            if unit.source in written
        }
        for link in links:
            if target := paths.get(os.path.realpath(link.path)):
                yield link, target

"""A program that is large and needs half of a folder is assumed to be linked from all of it.

Makefiles list objects by wildcard, and a linker takes each one that is listed, needed or not.
"""

from bcsurvey.analyses.programs.resolving import (
    Reason,
    Resolver,
    abandon_link,
    add_file,
    begin_link,
    fits,
    is_placed,
    resolve,
)
from bcsurvey.kernels import I32, NONE, Row, Vector, kernel

_SMALLEST_PROGRAM = 10
_MOST_ATTEMPTS = 4


class Folder(Row):
    begin: I32  # Its first place.
    size: I32
    link: I32  # The last that has any of its modules.
    needed: I32  # How many that one has.
    owners: I32  # How many programs need half of it.
    owner: I32  # The `main` of the last of those.
    next_owned: I32  # Another folder of that program, or NONE.


@kernel
def link_program(resolver: Resolver, main: int) -> None:
    """Begins again if the link strays into the folder of another program."""
    for attempt in range(1, _MOST_ATTEMPTS + 1):
        begin_link(resolver, main)
        add_file(resolver, main, Reason.MAIN, False)
        resolve(resolver)
        if not resolver.has_strayed or attempt == _MOST_ATTEMPTS:
            return
        abandon_link(resolver)


@kernel
def link_whole_folders(resolver: Resolver, folders: Vector[Folder], owned: Vector[I32]) -> None:
    """Links each such program again, with the spare modules. The later link replaces the first."""
    places = resolver.index.places
    _find_owners(resolver, folders)
    owned.assign(len(places), NONE)
    for home in range(len(folders)):
        folder = folders[home]
        if folder.owners == 1 and not places[folder.begin].is_archived:
            folder.next_owned = owned[folder.owner]
            owned[folder.owner] = home
    for main in range(len(places)):
        home = owned[main]
        if home != NONE:
            link_program(resolver, main)
        while home != NONE:
            for place in range(folders[home].begin, folders[home].begin + folders[home].size):
                if not is_placed(resolver, place) and fits(resolver, place):
                    add_file(resolver, place, Reason.FOLDER, True)
            home = folders[home].next_owned
        if owned[main] != NONE:
            resolve(resolver)


@kernel
def _find_owners(resolver: Resolver, folders: Vector[Folder]) -> None:
    places, members, main = resolver.index.places, resolver.members, NONE
    for place in range(len(places)):
        if places[place].home == len(folders):
            folders.push().begin = place
        folders.last().size += 1
    for row in range(len(members)):
        member, folder = members[row], folders[places[members[row].place].home]
        if member.reason == Reason.MAIN:
            last = row + _SMALLEST_PROGRAM - 1
            is_large = last < len(members) and members[last].link == member.link
            main = member.place if is_large else NONE
        folder.needed = folder.needed + 1 if folder.link == member.link else 1
        folder.link = member.link
        if folder.needed == (folder.size + 1) // 2 and main != NONE:
            folder.owners += 1
            folder.owner = main

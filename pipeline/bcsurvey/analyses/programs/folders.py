"""A program that needs most of a folder is assumed to be linked from all of it.

Makefiles list objects by wildcard, and a linker takes each one that is listed, needed or not.
"""

from bcsurvey.analyses.programs.resolving import (
    Reason,
    Resolver,
    add_file,
    begin_link,
    fits,
    is_placed,
    resolve,
)
from bcsurvey.kernels import I32, NONE, Row, Vector, kernel

_FEWEST_NEEDED = 10


class Folder(Row):
    begin: I32  # Its first place.
    size: I32
    link: I32  # The last that has any of its modules.
    needed: I32  # How many that one has.
    owners: I32  # How many programs need most of it.
    owner: I32  # The `main` of the last of those.
    next_owned: I32  # Another folder of that program, or NONE.


@kernel
def link_program(resolver: Resolver, main: int) -> None:
    begin_link(resolver)
    add_file(resolver, main, Reason.MAIN, False)
    resolve(resolver)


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
    places, main = resolver.index.places, NONE
    for place in range(len(places)):
        if places[place].home == len(folders):
            folders.push().begin = place
        folders.last().size += 1
    for row in range(len(resolver.members)):
        member = resolver.members[row]
        folder = folders[places[member.place].home]
        main = member.place if member.reason == Reason.MAIN else main
        folder.needed = folder.needed + 1 if folder.link == member.link else 1
        folder.link = member.link
        if folder.needed == max(_FEWEST_NEEDED, 2 * folder.size // 3):
            folder.owners += 1
            folder.owner = main

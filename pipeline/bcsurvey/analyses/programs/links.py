"""Finds every link: a program for each `main`, then libraries of the rest, then loose modules."""

from bcsurvey.analyses.programs.folders import Folder, link_program, link_whole_folders
from bcsurvey.analyses.programs.index import (
    end_pass,
    finish_index,
    has_rival,
    nearest_definer,
    offer_edge,
    start_graph,
)
from bcsurvey.analyses.programs.resolving import (
    Reason,
    Resolver,
    add_file,
    begin_link,
    fits,
    is_member,
    is_placed,
    resolve,
)
from bcsurvey.graph.adjacency import Graph
from bcsurvey.kernels import I32, NONE, U8, Struct, Vector, entry, kernel

_PATIENCE = 32
"""How many more modules may clash with a link than have joined it, before it is closed."""
_SEVERAL = -2


class Links(Struct):
    resolver: Resolver

    folders: Vector[Folder]
    owned: Vector[I32]  # By the place of a `main`: its first folder.
    is_spare: Vector[U8]  # By place: no program holds its module.
    leaders: Vector[I32]  # By place: a disjoint-set forest, or NONE for a place in no group.
    groups: Graph  # From each leader to its places.
    askers: Vector[I32]  # By name: the one group that needs it, NONE or _SEVERAL.
    library: Vector[I32]  # By twin: a library that holds it.
    waiting: Vector[I32]
    clashing: Vector[I32]


@entry
def find_links(links: Links) -> None:
    resolver, places = links.resolver, links.resolver.index.places
    finish_index(resolver.index)
    for _ in range(len(resolver.index.names)):
        resolver.statuses.push()
    resolver.settled_in.assign(len(resolver.index.names), 0)
    resolver.unsettled.assign(_most_needs(resolver.index.needs), 0)
    for _ in range(len(places)):
        resolver.appraisals.push()
    resolver.last_link.assign(len(places), 0)
    resolver.barred.assign(len(places), NONE)
    for place in range(len(places)):
        if places[place].is_main:
            link_program(resolver, place)
    link_whole_folders(resolver, links.folders, links.owned)
    for place in range(len(places)):
        links.is_spare.append(not is_placed(resolver, place))
    _link_libraries(links)
    links.library.extend(resolver.last_link, 0, len(places))
    _link_loose_modules(links)


@kernel
def _most_needs(needs: Graph) -> int:
    most = 0
    for node in range(1, len(needs.offsets)):
        most = max(most, needs.offsets[node] - needs.offsets[node - 1])
    return most


@kernel
def _link_libraries(links: Links) -> None:
    """Archives go first, and then what nothing needs, since that brings the rest in with it."""
    places = links.resolver.index.places
    _group_libraries(links)
    _list_groups(links)
    for turn in range(3):
        for leader in range(len(places)):
            if turn == 0 and not places[leader].is_archived:
                continue
            if _has_unplaced(links, leader) and not (turn == 1 and _is_needed(links, leader)):
                _pack(links, leader, Reason.ARCHIVE if turn == 0 else Reason.LIBRARY)


@kernel
def _group_libraries(links: Links) -> None:
    """A library is an archive, or the spare modules of a folder that refer to each other."""
    index, leaders = links.resolver.index, links.leaders
    places, needs = index.places, index.needs
    for place in range(len(places)):
        is_next = place > 0 and places[place].home == places[place - 1].home
        leaders.append(leaders[place - 1] if is_next and places[place].is_archived else place)
    for place in range(len(places)):
        if links.is_spare[place] and not places[place].is_archived:
            for edge in range(needs.offsets[place], needs.offsets[place + 1]):
                if not index.names[needs.targets[edge]].has_rivals:
                    _join_definer(links, place, needs.targets[edge])
    links.askers.assign(len(index.names), NONE)
    for place in range(len(places)):
        leaders[place] = _leader(leaders, place)
        if links.is_spare[place]:
            for edge in range(needs.offsets[place], needs.offsets[place + 1]):
                is_alone = links.askers[needs.targets[edge]] in (NONE, leaders[place])
                links.askers[needs.targets[edge]] = leaders[place] if is_alone else _SEVERAL


@kernel
def _join_definer(links: Links, place: int, name: int) -> None:
    index, definers = links.resolver.index, links.resolver.index.definers
    middle = nearest_definer(index, name, place)
    begin, end = definers.offsets[name], definers.offsets[name + 1]
    for edge in range(max(middle - 1, begin), min(middle + 1, end)):
        other = definers.targets[edge]
        if links.is_spare[other] and index.places[other].home == index.places[place].home:
            first, second = _leader(links.leaders, place), _leader(links.leaders, other)
            links.leaders[max(first, second)] = min(first, second)


@kernel
def _leader(leaders: Vector[I32], place: int) -> int:
    while leaders[place] != place:
        leaders[place] = leaders[leaders[place]]
        place = leaders[place]
    return place


@kernel
def _list_groups(links: Links) -> None:
    places = links.resolver.index.places
    start_graph(links.groups, len(places))
    for _ in range(2):
        for place in range(len(places)):
            if links.leaders[place] != NONE and not places[place].is_main:
                offer_edge(links.groups, links.leaders[place], place)
        end_pass(links.groups)


@kernel
def _has_unplaced(links: Links, leader: int) -> bool:
    for edge in range(links.groups.offsets[leader], links.groups.offsets[leader + 1]):
        if not is_placed(links.resolver, links.groups.targets[edge]):
            return True
    return False


@kernel
def _is_needed(links: Links, leader: int) -> bool:
    """Whether another group needs something that this one defines."""
    definitions = links.resolver.index.definitions
    for member in range(links.groups.offsets[leader], links.groups.offsets[leader + 1]):
        place = links.groups.targets[member]
        for edge in range(definitions.offsets[place], definitions.offsets[place + 1]):
            if links.askers[definitions.targets[edge] >> 1] not in (NONE, leader):
                return True
    return False


@kernel
def _link_loose_modules(links: Links) -> None:
    """The spare modules of a folder are assumed to meet, and so are folders without rivals.

    Rivals are the sign of several projects or configurations.
    """
    index, places = links.resolver.index, links.resolver.index.places
    begin, pool = 0, NONE
    while begin < len(places):
        end, is_apart = begin, False
        while end < len(places) and places[end].home == places[begin].home:
            is_apart |= links.is_spare[end] != 0 and has_rival(index, end)
            end += 1
        if not is_apart and (pool == NONE or places[pool].world != places[begin].world):
            pool = begin
        for place in range(begin, end):
            is_loose = links.is_spare[place] != 0 and not places[place].is_archived
            links.leaders[place] = (begin if is_apart else pool) if is_loose else NONE
        begin = end
    _list_groups(links)
    for leader in range(len(places)):
        _pack(links, leader, Reason.LOOSE)


@kernel
def _pack(links: Links, leader: int, reason: int) -> None:
    """Makes a link of a group, and further ones of those of its modules that clash."""
    resolver, waiting, clashing = links.resolver, links.waiting, links.clashing
    for edge in range(links.groups.offsets[leader + 1] - 1, links.groups.offsets[leader] - 1, -1):
        waiting.append(links.groups.targets[edge])
    while len(waiting):
        begin_link(resolver, NONE)
        while (
            len(waiting)
            and len(clashing) < _PATIENCE + len(resolver.members) - resolver.first_member
        ):
            place = waiting.pop()
            if is_member(resolver, place):
                continue
            if fits(resolver, place):
                add_file(resolver, place, reason, reason == Reason.LOOSE)
            elif reason == Reason.LOOSE or not is_placed(resolver, place):
                clashing.append(place)
        while len(clashing):
            waiting.append(clashing.pop())
        if reason != Reason.LOOSE:
            resolve(resolver)
        elif _is_one_library(links):
            resolver.members.resize(resolver.first_member)


@kernel
def _is_one_library(links: Links) -> bool:
    """Whether the latest link holds only modules that are known to meet."""
    members, places = links.resolver.members, links.resolver.index.places
    last = links.library[places[members.last().place].twin]
    for row in range(links.resolver.first_member, len(members)):
        if links.library[places[members[row].place].twin] != last:
            return False
    return True

"""Grows one link as a linker would: each undefined symbol brings in a module that defines it."""

from enum import IntEnum, auto

from bcsurvey.analyses.programs.index import Index, nearest_definer
from bcsurvey.kernels import I32, NONE, U8, Row, Struct, Vector, kernel

_WINDOW = 16
"""How many definers on each side of a module, in the order of paths, are weighed for it."""
_SEPARATORS = (ord("/"), ord("!"))
_LONGEST_LIKENESS = 1 << 12
_CAN_LINK, _NEAR, _STRONG = 1 << 60, 1 << 33, 1 << 32
"""What speaks for a definer, by weight. Each wanted symbol that it supplies weighs one."""


class Reason(IntEnum):
    MAIN = 0
    SYMBOL = auto()
    FILE = auto()
    FOLDER = auto()
    ARCHIVE = auto()
    LIBRARY = auto()
    LOOSE = auto()


class Member(Row):
    link: I32
    place: I32
    needed_by: I32  # A place, or NONE.
    name: I32  # What that place needs, or NONE.
    reason: U8
    is_assumed: bool
    is_followed: bool


class Status(Row):
    """Of a name. The first three hold the last link of which they were true."""

    defined_in: I32
    strong_in: I32
    wanted_in: I32
    wanted_by: I32  # A row of `members`.


class Resolver(Struct):
    index: Index
    budget: int  # Past so many members, a module brings in what it needs only in its first link.
    members: Vector[Member]

    link: int  # They count from 1.
    first_member: int
    statuses: Vector[Status]
    last_link: Vector[I32]  # By twin; 0 if it is in none yet.
    forced: Vector[I32]  # Wanted names that one module defines.
    contested: Vector[I32]
    tied: Vector[I32]
    precedent: int  # The last to beat a near rival for certain. Its name may end in `_pic.o`.


@kernel
def begin_link(resolver: Resolver) -> None:
    resolver.link += 1
    resolver.first_member = len(resolver.members)
    resolver.forced.clear()
    resolver.contested.clear()
    resolver.tied.clear()
    resolver.precedent = NONE


@kernel
def is_member(resolver: Resolver, place: int) -> bool:
    return resolver.last_link[resolver.index.places[place].twin] == resolver.link


@kernel
def is_placed(resolver: Resolver, place: int) -> bool:
    return resolver.last_link[resolver.index.places[place].twin] != 0


@kernel
def fits(resolver: Resolver, place: int) -> bool:
    """Whether none of its strong definitions clashes with one in the link."""
    definitions = resolver.index.definitions
    for edge in range(definitions.offsets[place], definitions.offsets[place + 1]):
        definition = definitions.targets[edge]
        if definition & 1 and resolver.statuses[definition >> 1].strong_in == resolver.link:
            return False
    return True


@kernel
def add_file(resolver: Resolver, place: int, reason: int, is_assumed: bool) -> int:
    """Adds a module and the others of its file, which a linker takes whole. Gives its row."""
    places, row = resolver.index.places, len(resolver.members)
    _add(resolver, place, reason, is_assumed)
    for step in (-1, 1):
        other = place + step
        while 0 <= other < len(places) and places[other].file == places[place].file:
            if not is_member(resolver, other):
                if not fits(resolver, other):  # Then the file is a mere collection.
                    break
                _add(resolver, other, Reason.FILE, is_assumed)
                resolver.members.last().needed_by = place
            other += step
    return row


@kernel
def resolve(resolver: Resolver) -> None:
    """Choices wait until nothing is forced, and ties until nothing else is left to settle them."""
    forced = contested = tied = 0
    while True:
        if forced < len(resolver.forced):
            _supply(resolver, resolver.forced[forced], False)
            forced += 1
        elif contested < len(resolver.contested):
            _supply(resolver, resolver.contested[contested], False)
            contested += 1
        elif tied < len(resolver.tied):
            _supply(resolver, resolver.tied[tied], True)
            tied += 1
        else:
            return


@kernel
def _add(resolver: Resolver, place: int, reason: int, is_assumed: bool) -> None:
    member = resolver.members.push()
    member.link = resolver.link
    member.place = place
    member.needed_by = member.name = NONE
    member.reason = reason
    member.is_assumed = is_assumed
    member.is_followed = len(resolver.members) <= resolver.budget or not is_placed(resolver, place)
    definitions, needs = resolver.index.definitions, resolver.index.needs
    resolver.last_link[resolver.index.places[place].twin] = resolver.link
    for edge in range(definitions.offsets[place], definitions.offsets[place + 1]):
        status = resolver.statuses[definitions.targets[edge] >> 1]
        status.defined_in = resolver.link
        if definitions.targets[edge] & 1:
            status.strong_in = resolver.link
    if member.is_followed:
        for edge in range(needs.offsets[place], needs.offsets[place + 1]):
            _want(resolver, needs.targets[edge], len(resolver.members) - 1)


@kernel
def _want(resolver: Resolver, name: int, member: int) -> None:
    status = resolver.statuses[name]
    if status.defined_in == resolver.link:
        return
    if status.wanted_in != resolver.link:
        status.wanted_in = resolver.link
        status.wanted_by = member
        has_rivals = resolver.index.names[name].has_rivals
        (resolver.contested if has_rivals else resolver.forced).append(name)
    elif resolver.members[status.wanted_by].is_assumed:
        status.wanted_by = member


@kernel
def _supply(resolver: Resolver, name: int, breaks_tie: bool) -> None:
    """Adds the best definer. If only likeness chose it, that is assumed."""
    if resolver.statuses[name].defined_in == resolver.link:
        return
    asker = resolver.members[resolver.statuses[name].wanted_by]
    best, was_close, is_tied = _choose(resolver, name, asker.place)
    if is_tied and not breaks_tie:
        resolver.tied.append(name)
    elif best != NONE:
        row = add_file(resolver, best, Reason.SYMBOL, is_tied or asker.is_assumed)
        resolver.members[row].needed_by = asker.place
        resolver.members[row].name = name
        if was_close and not resolver.members[row].is_assumed:
            resolver.precedent = best


@kernel
def _choose(resolver: Resolver, name: int, asker: int) -> tuple[int, bool, bool]:
    """The best definer that fits, or NONE; whether an unlike one lies as near, and is as good."""
    index, middle = resolver.index, nearest_definer(resolver.index, name, asker)
    begin, end = index.definers.offsets[name], index.definers.offsets[name + 1]
    best, best_merit, best_likeness, was_close, is_tied = NONE, 0, 0, False, False
    for step in range(2 * min(_WINDOW, end - begin)):
        edge = middle - 1 - step // 2 if step & 1 else middle + step // 2  # The nearest go first.
        if not begin <= edge < end:
            continue
        place, nearness, likeness = index.definers.targets[edge], 0, 0
        if end - begin > 1:
            nearness, likeness = _compare_paths(index, asker, place)
        if best_merit >= _CAN_LINK + (nearness + 1) * _NEAR or not fits(resolver, place):
            continue
        merit = nearness * _NEAR + _CAN_LINK
        if index.names[name].has_rivals:
            can_link, kinship = _weigh_needs(resolver, place)
            merit = can_link * _CAN_LINK + nearness * _NEAR + _weigh_supply(resolver, place, name)
            likeness += kinship + _shared_ending(index, resolver.precedent, place)
        if best == NONE or merit // _NEAR > best_merit // _NEAR:
            was_close = False
        elif merit // _NEAR == best_merit // _NEAR:
            was_close |= index.places[place].twin != index.places[best].twin
        if best == NONE or merit > best_merit:
            best, best_merit, best_likeness, is_tied = place, merit, likeness, False
        elif merit == best_merit:
            is_tied |= index.places[place].twin != index.places[best].twin
            if likeness > best_likeness:
                best, best_likeness = place, likeness
    return best, was_close, is_tied


@kernel
def _weigh_needs(resolver: Resolver, place: int) -> tuple[bool, int]:
    """Whether it needs no other program's `main` module, and its needs met less those unmet."""
    index, can_link, kinship = resolver.index, True, 0
    for edge in range(index.needs.offsets[place], index.needs.offsets[place + 1]):
        is_met = resolver.statuses[index.needs.targets[edge]].defined_in == resolver.link
        can_link &= is_met or index.names[index.needs.targets[edge]].is_in_library
        kinship += 1 if is_met else -1
    return can_link, kinship


@kernel
def _weigh_supply(resolver: Resolver, place: int, name: int) -> int:
    index, link = resolver.index, resolver.link
    is_strong, supplied = False, 0
    for edge in range(index.definitions.offsets[place], index.definitions.offsets[place + 1]):
        definition = index.definitions.targets[edge]
        status = resolver.statuses[definition >> 1]
        supplied += status.wanted_in == link and status.defined_in != link
        is_strong |= definition == 2 * name + 1
    return is_strong * _STRONG + supplied


@kernel
def _compare_paths(index: Index, one: int, other: int) -> tuple[int, int]:
    """How near two places lie, and how many bytes their paths share at both ends."""
    paths, offsets = index.paths, index.path_offsets
    first, second = offsets[one], offsets[other]
    room = min(offsets[one + 1] - first, offsets[other + 1] - second, _LONGEST_LIKENESS)
    head = folders = 0
    while head < room and paths[first + head] == paths[second + head]:
        folders += paths[first + head] in _SEPARATORS
        head += 1
    is_beside = index.places[one].home == index.places[other].home
    return 2 * folders + is_beside, head + _shared_ending(index, one, other)


@kernel
def _shared_ending(index: Index, one: int, other: int) -> int:
    if one == NONE:
        return 0
    paths, offsets = index.paths, index.path_offsets
    first, second = offsets[one + 1], offsets[other + 1]
    room = min(first - offsets[one], second - offsets[other], _LONGEST_LIKENESS)
    tail = 0
    while tail < room and paths[first - 1 - tail] == paths[second - 1 - tail]:
        tail += 1
    return tail

"""Grows one link as a linker would: each undefined symbol brings in a module that defines it."""

from enum import IntEnum, auto

from bcsurvey.analyses.programs.index import Index, nearest_definer
from bcsurvey.analyses.programs.paths import nearness, shared_beginning, shared_ending
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector, kernel

_WINDOW = 16
"""How many definers on each side of a module, in the order of paths, are weighed for it."""
_OUTWEIGHS = 1 << 32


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
    earlier_link: I32  # Its module's `last_link` before this one.
    reason: U8
    is_assumed: bool
    is_followed: bool


class Status(Row):
    """Of a name. The first three hold the last link of which they were true."""

    defined_in: I32
    strong_in: I32
    wanted_in: I32
    wanted_by: I32  # A row of `members`.


class Appraisal(Row):
    """Of a place. In a tie each of its symbols asks again, though the link has not grown."""

    fitted_at: I64  # The `additions` at which it was last seen to fit.
    counted_at: I64  # Those at which `supplied` was counted.
    supplied: I32


class Resolver(Struct):
    index: Index
    budget: int  # Past so many members, a module brings in what it needs only in its first link.
    members: Vector[Member]

    link: int  # They count from 1.
    main: int  # Its place, or NONE if the link is no program.
    first_member: int
    additions: int  # Of links and of members, so far.
    statuses: Vector[Status]
    appraisals: Vector[Appraisal]
    settled_in: Vector[I32]  # By name: the last link that defines it, or needs it for certain.
    unsettled: Vector[I32]  # Room for the needs of one module.
    last_link: Vector[I32]  # By twin; 0 if it is in none yet.
    forced: Vector[I32]  # Wanted names that one module defines.
    contested: Vector[I32]
    tied: Vector[I32]
    finalists: Vector[I32]
    barred: Vector[I32]  # By home: the last `main` that may take nothing from it, or NONE.
    has_strayed: bool  # The link has modules of a home that is now barred.
    precedent: int  # The last to beat a near rival for certain. Its name may end in `_pic.o`.


@kernel
def begin_link(resolver: Resolver, main: int) -> None:
    resolver.link += 1
    resolver.additions += 1
    resolver.main = main
    resolver.has_strayed = False
    resolver.first_member = len(resolver.members)
    resolver.forced.clear()
    resolver.contested.clear()
    resolver.tied.clear()
    resolver.precedent = NONE


@kernel
def abandon_link(resolver: Resolver) -> None:
    while len(resolver.members) > resolver.first_member:
        member = resolver.members.last()
        resolver.last_link[resolver.index.places[member.place].twin] = member.earlier_link
        resolver.members.drop()


@kernel
def is_member(resolver: Resolver, place: int) -> bool:
    return resolver.last_link[resolver.index.places[place].twin] == resolver.link


@kernel
def is_placed(resolver: Resolver, place: int) -> bool:
    return resolver.last_link[resolver.index.places[place].twin] != 0


@kernel
def fits(resolver: Resolver, place: int) -> bool:
    """Whether none of its strong definitions clashes with one in the link."""
    definitions, known = resolver.index.definitions, resolver.appraisals[place]
    if known.fitted_at != resolver.additions:
        for edge in range(definitions.offsets[place], definitions.offsets[place + 1]):
            definition = definitions.targets[edge]
            if definition & 1 and resolver.statuses[definition >> 1].strong_in == resolver.link:
                return False
        known.fitted_at = resolver.additions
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
    resolver.additions += 1
    member = resolver.members.push()
    member.link = resolver.link
    member.place = place
    member.needed_by = member.name = NONE
    member.reason = reason
    member.is_assumed = is_assumed
    member.is_followed = len(resolver.members) <= resolver.budget or not is_placed(resolver, place)
    definitions, link = resolver.index.definitions, resolver.link
    member.earlier_link = resolver.last_link[resolver.index.places[place].twin]
    resolver.last_link[resolver.index.places[place].twin] = link
    for edge in range(definitions.offsets[place], definitions.offsets[place + 1]):
        name = definitions.targets[edge] >> 1
        resolver.statuses[name].defined_in = resolver.settled_in[name] = link
        if definitions.targets[edge] & 1:
            resolver.statuses[name].strong_in = link
    if member.is_followed:
        for row in range(_list_unsettled(resolver, place)):
            _want(resolver, resolver.unsettled[row], is_assumed)


@kernel
def _list_unsettled(resolver: Resolver, place: int) -> int:
    """Gives their number. It has no branch, since few needs are new and none can tell which."""
    needs, link, count = resolver.index.needs, resolver.link, 0
    for edge in range(needs.offsets[place], needs.offsets[place + 1]):
        name = needs.targets[edge]
        resolver.unsettled[count] = name
        count += resolver.settled_in[name] != link
    return count


@kernel
def _want(resolver: Resolver, name: int, is_assumed: bool) -> None:
    """For the latest member. It takes over from one that is only assumed to be there."""
    status = resolver.statuses[name]
    status.wanted_by = len(resolver.members) - 1
    if not is_assumed:
        resolver.settled_in[name] = resolver.link
    if status.wanted_in != resolver.link:
        status.wanted_in = resolver.link
        has_rivals = resolver.index.names[name].has_rivals
        (resolver.contested if has_rivals else resolver.forced).append(name)


@kernel
def _supply(resolver: Resolver, name: int, breaks_tie: bool) -> None:
    """Adds the best definer. If only likeness chose it, that is assumed."""
    if resolver.statuses[name].defined_in == resolver.link:
        return
    asker = resolver.members[resolver.statuses[name].wanted_by]
    _find_finalists(resolver, name, asker.place)
    if len(resolver.finalists) == 0:
        _bar_if_stranger(resolver, name, asker.place)
        return
    was_close = _finalists_differ(resolver)
    if was_close:
        _keep_most_useful(resolver, name)
    is_tied = was_close and _finalists_differ(resolver)
    if is_tied and not breaks_tie:
        resolver.tied.append(name)
        return
    best = _most_alike(resolver, name, asker.place)
    row = add_file(resolver, best, Reason.SYMBOL, is_tied or asker.is_assumed)
    resolver.members[row].needed_by = asker.place
    resolver.members[row].name = name
    if was_close and not resolver.members[row].is_assumed:
        resolver.precedent = best


@kernel
def _bar_if_stranger(resolver: Resolver, name: int, asker: int) -> None:
    """A module that cannot do without the `main` module beside it belongs to that program.

    So the symbol that led here from another folder really comes from a library such as libc.
    """
    index, home = resolver.index, resolver.index.places[asker].home
    if resolver.main == NONE or home == index.places[resolver.main].home:
        return
    middle = nearest_definer(index, name, asker)
    begin, end = index.definers.offsets[name], index.definers.offsets[name + 1]
    for edge in range(max(middle - 1, begin), min(middle + 1, end)):
        definer = index.places[index.definers.targets[edge]]
        if definer.is_main and definer.home == home and not definer.is_archived:
            resolver.barred[home] = resolver.main
            resolver.has_strayed = True


@kernel
def _find_finalists(resolver: Resolver, name: int, asker: int) -> None:
    """The nearest definers that fit. Those that need another program's `main` come last."""
    index, middle = resolver.index, nearest_definer(resolver.index, name, asker)
    begin, end = index.definers.offsets[name], index.definers.offsets[name + 1]
    resolver.finalists.clear()
    best, closed_sides = NONE, 0
    for step in range(2 * _WINDOW):
        edge = middle - 1 - step // 2 if step & 1 else middle + step // 2
        place = index.definers.targets[edge] if begin <= edge < end else NONE
        standing = nearness(index, asker, place) if place != NONE and end - begin > 1 else 0
        if place == NONE or standing + _OUTWEIGHS < best:  # Further out, none lies nearer.
            closed_sides |= 1 << (step & 1)
            if closed_sides == 0b11:
                return
        elif _may_take(resolver, place):
            standing += _OUTWEIGHS * (end - begin == 1 or _can_link(resolver, place))
            if standing > best:
                best = standing
                resolver.finalists.clear()
            if standing == best:
                resolver.finalists.append(place)


@kernel
def _may_take(resolver: Resolver, place: int) -> bool:
    barred_for = resolver.barred[resolver.index.places[place].home]
    return (barred_for == NONE or barred_for != resolver.main) and fits(resolver, place)


@kernel
def _can_link(resolver: Resolver, place: int) -> bool:
    """Whether the link has all that it needs of modules with `main`."""
    index, needs = resolver.index, resolver.index.needs
    if index.places[place].needs_main:
        for edge in range(needs.offsets[place], needs.offsets[place + 1]):
            is_met = resolver.statuses[needs.targets[edge]].defined_in == resolver.link
            if not (is_met or index.names[needs.targets[edge]].is_in_library):
                return False
    return True


@kernel
def _finalists_differ(resolver: Resolver) -> bool:
    places, finalists = resolver.index.places, resolver.finalists
    for row in range(1, len(finalists)):
        if places[finalists[row]].twin != places[finalists[0]].twin:
            return True
    return False


@kernel
def _keep_most_useful(resolver: Resolver, name: int) -> None:
    finalists, best, kept = resolver.finalists, NONE, 0
    for row in range(len(finalists)):
        merit = _merit(resolver, finalists[row], name)
        if merit > best:
            best, kept = merit, 0
        if merit == best:
            finalists[kept] = finalists[row]
            kept += 1
    finalists.resize(kept)


@kernel
def _most_alike(resolver: Resolver, name: int, asker: int) -> int:
    index, finalists = resolver.index, resolver.finalists
    if len(finalists) == 1:
        return finalists[0]
    best, best_likeness = NONE, 0
    for row in range(len(finalists)):
        place = finalists[row]
        likeness = shared_beginning(index, asker, place) + shared_ending(index, asker, place)
        if index.names[name].has_rivals:
            likeness += _kinship(resolver, place) + shared_ending(index, resolver.precedent, place)
        if row == 0 or likeness > best_likeness:
            best, best_likeness = place, likeness
    return best


@kernel
def _merit(resolver: Resolver, place: int, name: int) -> int:
    """How many wanted symbols it supplies. A strong definition of this one outweighs them."""
    definitions, known, link = resolver.index.definitions, resolver.appraisals[place], resolver.link
    if known.counted_at != resolver.additions or resolver.index.names[name].has_weak_definer:
        is_weak, supplied = False, 0
        for edge in range(definitions.offsets[place], definitions.offsets[place + 1]):
            status = resolver.statuses[definitions.targets[edge] >> 1]
            supplied += (status.wanted_in == link) & (status.defined_in != link)
            is_weak |= definitions.targets[edge] == 2 * name
        known.counted_at, known.supplied = resolver.additions, supplied
        if is_weak:
            return supplied
    return _OUTWEIGHS + known.supplied


@kernel
def _kinship(resolver: Resolver, place: int) -> int:
    """Its needs that the link meets, less the others."""
    needs, kinship = resolver.index.needs, 0
    for edge in range(needs.offsets[place], needs.offsets[place + 1]):
        kinship += 1 if resolver.statuses[needs.targets[edge]].defined_in == resolver.link else -1
    return kinship

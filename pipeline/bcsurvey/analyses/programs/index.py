"""A run's symbols as a graph: who defines each, and what each module defines and needs."""

from enum import IntEnum, auto

from bcsurvey.graph.adjacency import Graph
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector, entry, kernel
from bcsurvey.kernels.hashing import IntMap, map_get, map_put, map_setdefault, mix


class Role(IntEnum):
    NEEDS = 0
    DEFINES = auto()
    DEFINES_WEAKLY = auto()


class Place(Row):
    """A module where it lies. Places are sorted by path, so near rows are near files."""

    module_id: I64
    twin: I32  # The first place in its world that holds the same module.
    world: I32  # A target and package. No link spans two.
    home: I32  # An archive or a folder.
    file: I32
    is_archived: bool
    is_main: bool
    needs_main: bool  # It needs something that only modules with `main` define.


class Name(Row):
    """A symbol of one world."""

    name_hash: I64
    definer: I32  # The twin of one place that defines it, or NONE.
    is_needed: bool
    has_rivals: bool  # Unlike modules define it.
    has_weak_definer: bool
    is_in_library: bool  # A module without `main` defines it.


class Listing(Row):
    """A row of the `symbols` table."""

    module_id: I64
    name_hash: I64
    role: U8


class Mention(Row):
    place: I32
    name: I32
    role: U8


class Index(Struct):
    places: Vector[Place]
    paths: Vector[U8]  # With a word to spare at the end.
    path_offsets: Vector[I64]
    names: Vector[Name]

    needs: Graph  # From places to names that some place defines.
    definitions: Graph  # From places to twice a name that matters, plus one if it is strong.
    definers: Graph  # From names that are needed to places, in their order.

    place_of: IntMap
    name_of: IntMap
    mentions: Vector[Mention]


@entry
def add_listings(index: Index, listings: Vector[Listing]) -> None:
    if index.place_of.count == 0:
        for place in range(len(index.places)):
            map_put(index.place_of, index.places[place].module_id, place)
    for row in range(len(listings)):
        place = map_get(index.place_of, listings[row].module_id)
        if place != NONE:
            _mention(index, place, listings[row].name_hash, listings[row].role)


@kernel
def _mention(index: Index, place: int, name_hash: int, role: int) -> None:
    where = index.places[place]
    number = map_setdefault(index.name_of, mix(name_hash, where.world), len(index.names))
    if number == len(index.names):
        index.names.push().name_hash = name_hash
        index.names[number].definer = NONE
    name = index.names[number]
    if role == Role.NEEDS:
        name.is_needed = True
    else:
        name.has_rivals |= name.definer not in (NONE, where.twin)
        name.definer = where.twin
        name.has_weak_definer |= role == Role.DEFINES_WEAKLY
        name.is_in_library |= not where.is_main
    mention = index.mentions.push()
    mention.place = place
    mention.name = number
    mention.role = role


@kernel
def finish_index(index: Index) -> None:
    """Builds the graphs, without the symbols that can neither bring a module in nor keep it out."""
    start_graph(index.needs, len(index.places))
    start_graph(index.definitions, len(index.places))
    for _ in range(2):
        for row in range(len(index.mentions)):
            mention = index.mentions[row]
            name = index.names[mention.name]
            is_strong = mention.role == Role.DEFINES
            if mention.role == Role.NEEDS:
                if name.definer != NONE:
                    offer_edge(index.needs, mention.place, mention.name)
                    index.places[mention.place].needs_main |= not name.is_in_library
            elif name.is_needed or (is_strong and name.has_rivals):
                offer_edge(index.definitions, mention.place, 2 * mention.name + is_strong)
        end_pass(index.needs)
        end_pass(index.definitions)

    start_graph(index.definers, len(index.names))
    definitions = index.definitions
    for _ in range(2):
        for place in range(len(index.places)):
            for edge in range(definitions.offsets[place], definitions.offsets[place + 1]):
                if index.names[definitions.targets[edge] >> 1].is_needed:
                    offer_edge(index.definers, definitions.targets[edge] >> 1, place)
        end_pass(index.definers)


@kernel
def start_graph(graph: Graph, nodes: int) -> None:
    """Begins a counting sort: offer every edge and end the pass, then do both again."""
    graph.offsets.assign(nodes + 2, 0)
    graph.targets.clear()


@kernel
def offer_edge(graph: Graph, source: int, target: int) -> None:
    if len(graph.targets) == 0:
        graph.offsets[source + 2] += 1
    else:
        graph.targets[graph.offsets[source + 1]] = target
        graph.offsets[source + 1] += 1


@kernel
def end_pass(graph: Graph) -> None:
    if len(graph.targets) == 0:
        for node in range(1, len(graph.offsets)):
            graph.offsets[node] += graph.offsets[node - 1]
        graph.targets.resize(graph.offsets.last())


@kernel
def nearest_definer(index: Index, name: int, place: int) -> int:
    """The edge of `definers` at which `place` would stand among those that define a name."""
    low, high = index.definers.offsets[name], index.definers.offsets[name + 1]
    while low < high:
        middle = (low + high) >> 1
        if index.definers.targets[middle] < place:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def has_rival(index: Index, place: int) -> bool:
    definitions = index.definitions
    for edge in range(definitions.offsets[place], definitions.offsets[place + 1]):
        if definitions.targets[edge] & 1 and index.names[definitions.targets[edge] >> 1].has_rivals:
            return True
    return False

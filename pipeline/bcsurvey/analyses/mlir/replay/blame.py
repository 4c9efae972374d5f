"""Names the most copied types, each with a cycle that is the cause."""

from bcsurvey.analyses.mlir.trip.importer import Importer
from bcsurvey.analyses.mlir.trip.reach import NULL_TYPE, Reach, index_of
from bcsurvey.bitcode.access import file_of, name_of, scalar
from bcsurvey.bitcode.kinds import Field, Kind
from bcsurvey.graph.cycles import PathSearch, reset, shortest_path
from bcsurvey.kernels import I32, I64, NONE, Row, Struct, Vector, inlined, kernel

MOST_COPIED = 5
_LONGEST_CYCLE = 24  # Names; the rest of a longer one is left out.


class Copied(Row):
    translations: I64
    copies: I64
    line: I64
    module: I32
    node: I32
    name: I32  # String.
    file: I32  # String.
    cycle: I32


class Blamer(Struct):
    copied: Vector[Copied]
    cycle_ends: Vector[I32]  # In `cycle_names`.
    cycle_names: Vector[I32]  # Strings; NONE for a gap.
    # The rest is about the module in hand.
    copies: Vector[I32]  # By node.
    search: PathSearch
    has_graph: bool


@kernel
def rank_copies(blamer: Blamer, importer: Importer, least_copies: int) -> None:
    """Adds the module's rows to `copied`, the most copied first."""
    reach, batch = importer.reach, importer.reach.batch
    first = len(blamer.copied)
    for node in range(len(importer.translations)):
        translations = importer.translations[node].count
        is_copied = (translations > 1) & (blamer.copies[node] >= least_copies)
        is_type = reach.nodes[node].kind == Kind.COMPOSITE_TYPE
        if is_copied & is_type and name_of(batch, reach.nodes[node].metadata) != NONE:
            _insert(blamer.copied, first, node, blamer.copies[node], translations)
    for index in range(first, len(blamer.copied)):
        row = blamer.copied[index]
        metadata = reach.nodes[row.node].metadata
        row.module = reach.ledger.module
        row.name = name_of(batch, metadata)
        row.file = file_of(batch, metadata)
        row.line = scalar(batch, metadata, Field.LINE)
        row.cycle = add_cycle(blamer, reach, row.node, importer.translations[row.node].needed)


@inlined
def _insert(rows: Vector[Copied], first: int, node: int, copies: int, translations: int) -> None:
    rows.push()
    place = len(rows) - 1
    while place > first and (rows[place - 1].copies, rows[place - 1].translations) < (
        copies,
        translations,
    ):
        above = rows[place - 1]
        _set(rows[place], above.node, above.copies, above.translations)
        place -= 1
    _set(rows[place], node, copies, translations)
    rows.resize(min(len(rows), first + MOST_COPIED))


@inlined
def _set(row: Copied, node: int, copies: int, translations: int) -> None:
    row.node = node
    row.copies = copies
    row.translations = translations


@kernel
def add_cycle(blamer: Blamer, reach: Reach, node: int, other: int) -> int:
    """Stores the names on a shortest way from a node to another and back, and gives its number."""
    if not blamer.has_graph:
        _build_graph(blamer, reach)
    names, begin = blamer.cycle_names, len(blamer.cycle_names)
    for leg in range(1 if other == node else 2):
        start, goal = (node, other) if leg == 0 else (other, node)
        shortest_path(blamer.search, start, goal, 0)
        for hop in range(len(blamer.search.path)):
            name = name_of(reach.batch, reach.nodes[blamer.search.path[hop].node].metadata)
            if name != NONE:
                names.append(name)
    if len(names) > begin + _LONGEST_CYCLE:
        names.resize(begin + _LONGEST_CYCLE)
        names.append(NONE)
    if len(names) > begin:
        names.append(names[begin])
    blamer.cycle_ends.append(len(names))
    return len(blamer.cycle_ends) - 1


@inlined
def _build_graph(blamer: Blamer, reach: Reach) -> None:
    layers = blamer.search.layers
    layers.graph.offsets.assign(1 + len(reach.nodes), 0)
    for row in range(len(reach.nodes)):
        layers.graph.offsets[row + 1] = reach.nodes[row].edges_end
    layers.graph.targets.resize(len(reach.edges))
    for edge in range(len(reach.edges)):
        target = reach.node_of[index_of(reach, reach.edges[edge].target)]
        layers.graph.targets[edge] = max(target, NULL_TYPE)  # One that is not read leads nowhere.
    layers.levels.assign(len(layers.graph.targets), 0)
    blamer.search.regions.assign(len(reach.nodes), 0)
    reset(blamer.search)
    blamer.has_graph = True

"""Finds the components of a graph, and what causes each of them.

The edges of the highest level in a component are one cause of it. Without them it falls apart into
smaller components, which have the other causes. A type's cause is the last one that it stays in.
"""

from bcsurvey.analyses.recursion.levels import Level, rank_metadata_edges, rank_type_edges
from bcsurvey.analyses.recursion.state import (
    Cause,
    FoundComponent,
    Recursion,
    is_list,
    is_type,
    name_in,
)
from bcsurvey.analyses.recursion.witnesses import describe_component, describe_types, write_cycles
from bcsurvey.bitcode.kinds import Field, Kind
from bcsurvey.graph import components, cycles
from bcsurvey.graph.components import admit, explore
from bcsurvey.kernels import NONE, entry, inlined, kernel

# How many edges the search for each type's own cycle may look at, in one module.
_BUDGET = 1_000_000
_BUDGET_PER_NODE = 50


@entry
def find_recursion(search: Recursion) -> None:
    layers = search.components.layers
    nodes = len(layers.graph.offsets) - 1
    layers.levels.resize(len(layers.graph.targets))
    search.levels.resize(nodes)
    search.causes.resize(nodes)
    search.paths.regions.assign(nodes, NONE)
    components.reset(search.components)
    cycles.reset(search.paths)
    for index in range(len(search.batch.modules)):
        module = search.batch.modules[index]
        search.module = index
        if search.is_metadata:
            rank_metadata_edges(
                search.batch, layers.levels, module.metadata_begin, module.metadata_end
            )
            _search_module(search, module.metadata_begin, module.metadata_end)
        else:
            rank_type_edges(search.batch, layers.levels, module.types_begin, module.types_end)
            _search_module(search, module.types_begin, module.types_end)
    write_cycles(search)


@kernel
def _search_module(search: Recursion, begin: int, end: int) -> None:
    found, graph = search.components, search.components.layers.graph
    search.budget = search.paths.work + _BUDGET + _BUDGET_PER_NODE * (end - begin)
    found.components.clear()
    found.members.clear()
    types = 0
    for node in range(begin, end):
        types += is_type(search, node)
        admit(found, node)
        if search.is_metadata:  # For the names, which are read out of order.
            search.batch.operands.prefetch(search.batch.metadata[node].first)
    search.totals[search.module].types = types
    # Every cycle has a forward edge, to a node that comes no earlier, and writers make few.
    for edge in range(graph.offsets[begin], graph.offsets[end]):
        if graph.targets[edge] >= search.edge_sources[edge]:
            explore(found, graph.targets[edge], Level.COMPILE_UNIT)
    for index in range(len(found.components)):
        _classify(search, index)


@kernel
def _classify(search: Recursion, index: int) -> None:
    found, totals = search.components, search.totals[search.module]
    begin, end = found.components[index].begin, found.components[index].end
    row = search.found.push()
    row.module = search.module
    row.number = totals.components
    row.size = end - begin
    row.cause = Cause.OTHER
    totals.components += 1
    totals.largest = row.size if row.size > totals.largest else totals.largest

    # The parts that it falls into are appended, and dropped again once they are dealt with.
    whole_components, whole_members = len(found.components), len(found.members)
    _take_apart(search, row, begin, end, _highest_level(search, begin, end))
    part = whole_components
    while part < len(found.components):
        first, last = found.components[part].begin, found.components[part].end
        _take_apart(search, row, first, last, search.levels[found.members[first]] - 1)
        part += 1
    if part > whole_components:
        found.components.resize(whole_components)
        found.members.resize(whole_members)
        _mark_region(search, begin, end)
    describe_component(search, row, describe_types(search, row, begin, end))


@inlined
def _highest_level(search: Recursion, begin: int, end: int) -> int:
    """That the edges of `members[begin:end]` can have."""
    units = 0
    for index in range(begin, end if search.is_metadata else begin):
        units += search.batch.metadata[search.components.members[index]].kind == Kind.COMPILE_UNIT
    return Level.COMPILE_UNIT if units else Level.MEMBERSHIP


@kernel
def _take_apart(search: Recursion, row: FoundComponent, begin: int, end: int, limit: int) -> None:
    """Takes the cause of `members[begin:end]`, which edges up to `limit` hold together."""
    found = search.components
    _mark_region(search, begin, end)
    source, edge, may_hold_parts = _survey_edges(search, begin, end, limit)
    level = found.layers.levels[edge]
    cause = _cause(search, begin, end, edge)
    if cause < row.cause or row.kinds == 0:
        row.cause = cause
        search.witness, search.witness_source, search.witness_level = edge, source, level
    row.kinds |= 1 << cause
    for index in range(begin, end):
        search.levels[found.members[index]] = level
        search.causes[found.members[index]] = cause
    if may_hold_parts:
        for index in range(begin, end):
            admit(found, found.members[index])
        for index in range(begin, end):
            explore(found, found.members[index], level - 1)


@inlined
def _mark_region(search: Recursion, begin: int, end: int) -> None:
    search.region += 1
    for index in range(begin, end):
        search.paths.regions[search.components.members[index]] = search.region


@inlined
def _survey_edges(search: Recursion, begin: int, end: int, limit: int) -> tuple[int, int, bool]:
    """Looks at the marked region's edges up to `limit`.

    Gives the source of the first of the highest level, preferably a `scope`; that edge; and
    whether a forward edge has a lower level, without which no cycle is left below it.
    """
    layers = search.components.layers
    best = source = best_rank = NONE
    lowest_forward = limit
    for index in range(begin, end):
        node = search.components.members[index]
        for edge in range(layers.graph.offsets[node], layers.graph.offsets[node + 1]):
            level, target = layers.levels[edge], layers.graph.targets[edge]
            is_inside = (search.paths.regions[target] == search.region) & (level <= limit)
            rank = 2 * level + _is_scope(search, edge) | is_inside - 1  # NONE if it is not.
            if rank > best_rank:
                best, source, best_rank = edge, node, rank
            lowest_forward = min(lowest_forward, level if is_inside & (target >= node) else limit)
        if (best_rank > 2 * limit) & (lowest_forward < limit):  # The rest can change nothing.
            break
    return source, best, lowest_forward < layers.levels[best]


@inlined
def _is_scope(search: Recursion, edge: int) -> bool:
    return search.is_metadata and search.batch.edge_fields[edge] == Field.SCOPE


@inlined
def _cause(search: Recursion, begin: int, end: int, edge: int) -> int:
    level = search.components.layers.levels[edge]
    if level == Level.COMPILE_UNIT:
        return Cause.COMPILE_UNIT
    if level == Level.MEMBERSHIP:
        return Cause.MEMBERSHIP if _is_scope(search, edge) else Cause.OTHER
    if level == Level.LOCAL_SCOPE:
        return Cause.SCOPE
    if level == Level.TEMPLATE:
        return Cause.TEMPLATE_OR_VTABLE
    return Cause.METHOD_SIGNATURE if level == Level.SIGNATURE else _data_cause(search, begin, end)


@kernel
def _data_cause(search: Recursion, begin: int, end: int) -> int:
    """Nameless composites, such as arrays and variant parts, do not make recursion mutual."""
    types = named_types = 0
    for index in range(begin, end):
        node = search.components.members[index]
        if is_type(search, node):
            types += 1
            named_types += name_in(search, node) != NONE
    if types:
        return Cause.MUTUAL_DATA if named_types > 1 else Cause.SELF_DATA
    is_alone = end - begin == 1 and is_list(search, search.components.members[begin])
    return Cause.SELF_REFERENCE if is_alone else Cause.OTHER

"""Stores a shortest cycle for each component and for each type on one."""

from bcsurvey.analyses.recursion.levels import Level
from bcsurvey.analyses.recursion.state import (
    FoundComponent,
    Recursion,
    is_list,
    is_type,
    locate,
    name_in,
)
from bcsurvey.bitcode.access import scalar
from bcsurvey.bitcode.kinds import Field
from bcsurvey.graph.cycles import shortest_path
from bcsurvey.kernels import NONE, inlined, kernel

_MOST_NAMES = 32  # In the text of a component's cycle.
_UNNAMED = 1 << 40  # Ranks a cycle from a nameless type after all others.
ELLIPSIS = -2


@kernel
def describe_types(search: Recursion, component: FoundComponent, begin: int, end: int) -> int:
    """Adds the types of `members[begin:end]`.

    Gives the first step of the shortest of their cycles that shows the component's cause, or NONE.
    """
    totals = search.totals[search.module]
    best, best_length = NONE, 0
    for index in range(begin, end):
        node = search.components.members[index]
        if not is_type(search, node):
            continue
        component.types += 1
        totals.on_cycles += 1
        totals.data_recursive += search.levels[node] == Level.DATA
        row = search.types.push()
        row.module, row.node, row.component = search.module, node, component.number
        row.name, row.file, row.line = locate(search, node)
        row.cause = search.causes[node]
        row.cycle = NONE
        if search.paths.work < search.budget:
            first = len(search.steps)
            shortest_path(search.paths, node, node, search.levels[node])
            row.cycle = _store_path(search, 0)
            length = len(search.steps) - first + (_UNNAMED if row.name == NONE else 0)
            if row.cause == component.cause and (best == NONE or length < best_length):
                best, best_length = first, length
    return best


@kernel
def describe_component(search: Recursion, component: FoundComponent, first_step: int) -> None:
    """Names its cycle: that from `first_step`, or else one through the witness edge."""
    if first_step == NONE:
        first_step = len(search.steps)
        _store_path(search, _find_cycle_through_witness(search))
    start = search.steps[first_step]
    component.name, component.file, component.line = start.name, start.file, start.line
    component.cycle = start.cycle
    search.names.append(start.name)
    index = first_step + 1
    while index < len(search.steps) and search.steps[index].cycle == start.cycle:
        if len(search.names) - search.name_offsets.last() == _MOST_NAMES:
            search.names.append(ELLIPSIS)
            break
        if search.steps[index].name != NONE:
            search.names.append(search.steps[index].name)
        index += 1
    search.names.append(start.name)
    search.name_offsets.append(len(search.names))


@inlined
def _find_cycle_through_witness(search: Recursion) -> int:
    """Leaves the cycle in `paths.path`, and gives the best place in it to start from."""
    path, source = search.paths.path, search.witness_source
    target = search.paths.layers.graph.targets[search.witness]
    path.clear()
    if target != source:
        shortest_path(search.paths, target, source, search.witness_level)
    closing = path.push()
    closing.node, closing.edge = source, search.witness
    best, best_rank = 0, NONE
    for index in range(len(path)):
        node = path[index].node
        rank = 2 * is_type(search, node) + (name_in(search, node) != NONE)
        if rank > best_rank:
            best, best_rank = index, rank
    return best


@kernel
def _store_path(search: Recursion, start: int) -> int:
    """Stores the cycle in `paths.path` from its hop `start`, and gives its number."""
    batch, path, totals = search.batch, search.paths.path, search.totals[search.module]
    first = len(search.steps)
    for offset in range(len(path)):
        hop = path[start + offset - (len(path) if start + offset >= len(path) else 0)]
        if offset and is_list(search, hop.node):
            continue
        step = search.steps.push()
        step.module, step.cycle = search.module, totals.cycles
        step.step = len(search.steps) - first - 1
        step.name, step.file, step.line = locate(search, hop.node)
        if search.is_metadata:
            step.kind = batch.metadata[hop.node].kind
            step.tag = scalar(batch, hop.node, Field.TAG) & 0xFFFF
            step.field = batch.edge_fields[hop.edge]
        else:
            step.kind = batch.types[hop.node].kind
            step.field = NONE
    totals.cycles += 1
    return totals.cycles - 1

"""Stores a shortest cycle for each component and for each type on one."""

from bcsurvey.analyses.recursion.levels import Level
from bcsurvey.analyses.recursion.state import (
    Cause,
    FoundComponent,
    Recursion,
    is_list,
    is_type,
    locate,
    name_in,
)
from bcsurvey.bitcode.access import scalar
from bcsurvey.bitcode.kinds import Field
from bcsurvey.bitcode.texts import end_text
from bcsurvey.graph.cycles import Hop, shortest_path
from bcsurvey.kernels import NONE, inlined, kernel

_MOST_NAMES = 32  # In the text of a component's cycle.
_AHEAD = 8  # In names.
_GAP, _END = -2, -3  # Among names: the rest is left out, and the cycle ends.
_NAMELESS = 1 << 40  # Ranks a cycle from a nameless type after all others.
# Nearly every struct, function and loop has such a cycle, and its steps would tell nothing.
_COMMONPLACE = (Cause.MEMBERSHIP, Cause.SELF_REFERENCE)
_ARROW, _ELLIPSIS, _UNNAMED = (
    int.from_bytes(text, "little") for text in (b" -> ", b"...", b"unnamed)")
)
_PARENTHESIS = ord("(")


@kernel
def describe_types(search: Recursion, component: FoundComponent, begin: int, end: int) -> int:
    """Adds the types of `members[begin:end]`.

    Gives the row of the one with the shortest cycle that shows the component's cause, or NONE.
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
        if row.cause not in _COMMONPLACE and search.paths.work < search.budget:
            shortest_path(search.paths, node, node, search.levels[node])
            row.cycle = _store_path(search, 0)
            length = len(search.paths.path) + (_NAMELESS if row.name == NONE else 0)
            if row.cause == component.cause and (best == NONE or length < best_length):
                best, best_length = len(search.types) - 1, length
    return best


@kernel
def describe_component(search: Recursion, component: FoundComponent, best_type: int) -> None:
    """Names its cycle: that of its best type, or else one through the witness edge."""
    if best_type == NONE:
        start = _find_cycle_through_witness(search)
        component.cycle = NONE if component.cause in _COMMONPLACE else _store_path(search, start)
    else:
        start, row = 0, search.types[best_type]
        shortest_path(search.paths, row.node, row.node, search.levels[row.node])
        component.cycle = row.cycle
    component.name, component.file, component.line = locate(search, _hop(search, start).node)
    _list_names(search, start, component.name)


@inlined
def _list_names(search: Recursion, start: int, first_name: int) -> None:
    names, last = search.cycle_names, len(search.cycle_names) + _MOST_NAMES
    names.append(first_name)
    for index in range(start + 1, start + len(search.paths.path)):
        name = name_in(search, _hop(search, index).node)
        if name != NONE and len(names) <= last:
            names.append(name if len(names) < last else _GAP)
    names.append(first_name)
    names.append(_END)


@kernel
def write_cycles(search: Recursion) -> None:
    """All at once, since each name would otherwise be a wait for memory."""
    batch, names, text = search.batch, search.cycle_names, search.cycle_texts.characters
    end_text(search.cycle_texts)
    for index in range(len(names)):
        name, coming = names[index], names[min(index + _AHEAD, len(names) - 1)]
        batch.text.prefetch(batch.string_offsets[max(coming, 0)])
        if name == _END:
            end_text(search.cycle_texts)
            continue
        if name == NONE:
            text.append(_PARENTHESIS)
            text.append_bytes(_UNNAMED, 8)
        elif name == _GAP:
            text.append_bytes(_ELLIPSIS, 3)
        else:
            begin, end = batch.string_offsets[name], batch.string_offsets[name + 1]
            text.extend(batch.text, begin, min(end, begin + search.longest_name))
        text.append_bytes(_ARROW, 4 * (names[index + 1] != _END))


@inlined
def _hop(search: Recursion, index: int) -> Hop:
    """A hop of the cycle in `paths.path`, counting on round it once."""
    path = search.paths.path
    return path[index - len(path) if index >= len(path) else index]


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
        hop = _hop(search, start + offset)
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

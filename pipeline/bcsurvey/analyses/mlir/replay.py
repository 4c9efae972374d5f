"""Replays each module's trip through MLIR: roots, import, printing, export."""

from bcsurvey.analyses.mlir.checks.alias_types import AliasTypes, tbaa_problem
from bcsurvey.analyses.mlir.results.blame import Blamer, add_cycle, rank_copies
from bcsurvey.analyses.mlir.results.ledger import (
    Culprit,
    Problem,
    blame,
    close_ledger,
    lose,
    open_ledger,
)
from bcsurvey.analyses.mlir.results.tally import KINDS, Tally, count_input, count_output, counts_of
from bcsurvey.analyses.mlir.roots.attachments import (
    DEBUG_INFO_VERSION,
    debug_info_version,
    take_named_metadata,
)
from bcsurvey.analyses.mlir.roots.order import add_root, is_kept
from bcsurvey.analyses.mlir.roots.search import Roots, find_roots
from bcsurvey.analyses.mlir.rules.losses import Lost
from bcsurvey.analyses.mlir.rules.recipes import index_words, is_among
from bcsurvey.analyses.mlir.trip.attributes import spread_printed
from bcsurvey.analyses.mlir.trip.exporter import (
    Exporter,
    export_root,
    find_unresolved,
    spread_used,
    start_export,
)
from bcsurvey.analyses.mlir.trip.importer import Importer, import_roots, result_of, start_import
from bcsurvey.analyses.mlir.trip.reach import (
    Reach,
    finish_reach,
    index_of,
    move_local_imports,
    start_reach,
)
from bcsurvey.analyses.mlir.trip.unit_globals import take_unit_globals
from bcsurvey.bitcode.batch import Module
from bcsurvey.bitcode.kinds import Kind, NamedKind
from bcsurvey.graph.walk import reset
from bcsurvey.kernels import I32, NONE, U8, Struct, Vector, entry, inlined, kernel

MANY_COPIES = 32
"""A type with this many is a finding."""

_LEAST_ROOM = 15_000_000  # References, which take about 150 MB with their attributes.


class Replay(Struct):
    """Its parts must share one reach and one set of attributes."""

    reach: Reach
    roots: Roots
    importer: Importer
    exporter: Exporter
    blamer: Blamer
    tally: Tally
    budget: int
    budget_per_node: int
    alias_types: AliasTypes
    flaws: Vector[U8]  # By node: the Problem of an attribute made of it that is printed.


@entry
def replay_modules(replay: Replay, modules: Vector[I32]) -> None:
    """Afterwards the reach, the attributes and the exported nodes are those of the last module."""
    reach, ledger = replay.reach, replay.reach.ledger
    index_words(reach.rules, reach.words)
    reset(replay.roots.blocks.walker)
    for index in range(len(modules)):
        module = reach.batch.modules[modules[index]]
        count_input(replay.tally, reach.batch, module)
        entries, culprits = len(ledger.entries), len(ledger.culprits)
        problem, invalid = _version_problem(replay, module), NONE
        while True:
            open_ledger(ledger, index, reach.rules.loss_count)
            _import(replay, module, problem == Problem.NONE and _debug_nodes(replay) > 0)
            if reach.invalid == NONE:
                break
            # LLVM would have stripped the debug info first, so start again without it.
            problem, invalid = Problem.INVALID_DEBUG_INFO, reach.invalid
            ledger.entries.resize(entries)
            ledger.culprits.resize(culprits)
            _unmark_blocks(replay, module)
        if problem != Problem.NONE:
            blame(ledger, reach.batch, problem, invalid)
            ledger.counts[Lost.STRIPPED] = _debug_nodes(replay)
        close_ledger(ledger, reach.batch)
        _print_and_export(replay)
        count_output(replay.tally, reach, replay.exporter, replay.blamer.copies)
        if not reach.rules.is_lossless:
            _judge_code(replay, modules[index])
        _judge(replay)


@kernel
def _debug_nodes(replay: Replay) -> int:
    count = 0
    for kind in range(KINDS):
        if is_among(replay.reach.rules.debug_kinds, kind):
            count += counts_of(replay.tally, kind).input_nodes
    return count


@inlined
def _version_problem(replay: Replay, module: Module) -> int:
    if _debug_nodes(replay) == 0 or replay.reach.rules.is_lossless:
        return Problem.NONE
    is_current = debug_info_version(replay.reach, module) == DEBUG_INFO_VERSION
    return Problem.NONE if is_current else Problem.WRONG_VERSION


@inlined
def _unmark_blocks(replay: Replay, module: Module) -> None:
    for index in range(module.globals_begin, module.globals_end):
        function = replay.reach.batch.globals[index]
        for block in range(function.blocks_begin, function.blocks_end):
            replay.roots.blocks.walker.marks[block] = 0


@kernel
def _import(replay: Replay, module: Module, has_debug_info: bool) -> None:
    reach, roots, importer = replay.reach, replay.roots, replay.importer
    start_reach(reach, module.metadata_begin, module.metadata_end)
    scaled = replay.budget_per_node * _debug_nodes(replay)
    room = max(replay.budget // 3, _LEAST_ROOM) + scaled // 4
    start_import(importer, replay.budget + scaled, room)
    find_roots(roots, module, has_debug_info)
    if not reach.rules.is_lossless:
        take_named_metadata(reach, module)
    if not has_debug_info:
        return
    if reach.rules.is_lossless:
        _add_unreached(replay, module)
    for index in range(module.named_begin, module.named_end):
        if _is_lossy_unit(reach, index):
            move_local_imports(reach, reach.batch.named[index].node)
    import_roots(importer, roots.imported.nodes)
    finish_reach(reach)
    if importer.stopped_by != Problem.NONE:
        return
    for index in range(len(roots.records.variables)):
        if result_of(importer, roots.records.variables[index]) == NONE:
            lose(reach.ledger, Lost.NO_VARIABLE, roots.records.variables[index])
    for index in range(module.named_begin, module.named_end):
        if _is_lossy_unit(reach, index):
            take_unit_globals(reach, roots.exported, reach.batch.named[index].node)


@inlined
def _is_lossy_unit(reach: Reach, named: int) -> bool:
    operand = reach.batch.named[named]
    is_unit = operand.kind == NamedKind.LLVM_DBG_CU and operand.node != NONE
    return is_unit and not reach.rules.is_lossless


@inlined
def _add_unreached(replay: Replay, module: Module) -> None:
    batch = replay.reach.batch
    for item in range(module.metadata_begin, module.metadata_end):
        if is_among(replay.reach.rules.debug_kinds, batch.metadata[item].kind):
            add_root(replay.roots.imported, batch, item)
            add_root(replay.roots.exported, batch, item)


@kernel
def _print_and_export(replay: Replay) -> None:
    importer, roots = replay.importer, replay.roots.exported.nodes
    start_export(replay.exporter)
    for index in range(len(roots)):
        attribute = result_of(importer, roots[index])
        if attribute != NONE:
            importer.attributes.rows[attribute].is_printed = True
            if importer.stopped_by == Problem.NONE:
                node = export_root(replay.exporter, attribute)
                if node != NONE and is_kept(replay.roots.exported, roots[index]):
                    replay.exporter.is_used[node] = True
    spread_used(replay.exporter)
    for index in range(len(importer.pending)):  # What an import that was cut short had in hand.
        if importer.pending[index] != NONE:
            importer.attributes.rows[importer.pending[index]].is_printed = True
    replay.tally.totals.last().references = spread_printed(importer.attributes)


@inlined
def _judge_code(replay: Replay, module: int) -> None:
    reach = replay.reach
    problem = tbaa_problem(replay.alias_types, reach.batch, module, reach.rules.needs_root_names)
    if problem != Problem.NONE:
        blame(reach.ledger, reach.batch, problem, NONE)


@kernel
def _judge(replay: Replay) -> None:
    """Blames each problem on a node, and closes the module's totals."""
    reach, importer, exporter = replay.reach, replay.importer, replay.exporter
    rows = importer.attributes.rows
    replay.blamer.has_graph = False
    _blame_copies(replay)
    if importer.stopped_by == Problem.UNBREAKABLE_CYCLE:
        _blame_cycle(replay, importer.stopped_by, importer.stopped_at)
    if importer.depth > reach.rules.max_depth:
        _blame(
            replay, Problem.TOO_DEEP, _chain_head(reach, importer.deepest_root)
        ).figure = importer.depth
    unresolved = NONE if reach.rules.is_lossless else find_unresolved(exporter)
    if unresolved != NONE:
        _blame_cycle(replay, Problem.UNRESOLVED_CYCLE, rows[unresolved].node)
    if exporter.unbound != NONE:
        _blame(replay, Problem.UNBOUND_SELF_REFERENCE, rows[exporter.unbound].node)
    _blame_flaws(replay)
    totals = replay.tally.totals.last()
    totals.problems = reach.ledger.problems
    totals.steps = importer.steps
    totals.depth = importer.depth


@inlined
def _chain_head(reach: Reach, root: int) -> int:
    """A root, or its variable if it is only an expression of one."""
    node = reach.nodes[root]
    is_wrapper = node.kind == Kind.GLOBAL_VARIABLE_EXPRESSION and node.edges_begin < node.edges_end
    variable = reach.edges[node.edges_begin].target if is_wrapper else node.metadata
    return reach.node_of[index_of(reach, variable)]


@inlined
def _blame_copies(replay: Replay) -> None:
    importer, copied = replay.importer, replay.blamer.copied
    is_over_budget = importer.stopped_by == Problem.OVER_BUDGET
    first = len(copied)
    rank_copies(replay.blamer, importer, 0 if is_over_budget else 2)
    has_copies = len(copied) > first
    if is_over_budget or (has_copies and copied[first].copies >= MANY_COPIES):
        problem = Problem.OVER_BUDGET if is_over_budget else Problem.TYPE_COPIES
        culprit = _blame(replay, problem, copied[first].node if has_copies else importer.stopped_at)
        culprit.figure = importer.steps if is_over_budget else copied[first].copies
        culprit.cycle = copied[first].cycle if has_copies else NONE


@inlined
def _blame_flaws(replay: Replay) -> None:
    importer, flaws = replay.importer, replay.flaws
    rows = importer.attributes.rows
    flaws.assign(len(replay.reach.nodes), Problem.NONE)
    for index in range(len(rows)):
        if rows[index].flaw != Problem.NONE and rows[index].is_printed:
            flaws[rows[index].node] = rows[index].flaw
    for node in range(len(importer.translations)):
        # Nodes that differ only in what is lost share an attribute, and each is to blame.
        attribute = importer.translations[node].attribute
        if flaws[node] == Problem.NONE and attribute != NONE and rows[attribute].is_printed:
            flaws[node] = rows[attribute].flaw
        if flaws[node] != Problem.NONE:
            _blame(replay, flaws[node], node)


@kernel
def _blame_cycle(replay: Replay, problem: int, node: int) -> None:
    _blame(replay, problem, node).cycle = add_cycle(replay.blamer, replay.reach, node, node)


@kernel
def _blame(replay: Replay, problem: int, node: int) -> Culprit:
    reach = replay.reach
    return blame(reach.ledger, reach.batch, problem, reach.nodes[node].metadata)

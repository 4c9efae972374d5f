"""Replays each module's trip through MLIR: roots, import, printing, export."""

from bcsurvey.analyses.mlir.checks.alias_types import AliasTypes, check_tbaa
from bcsurvey.analyses.mlir.checks.attributes import find_fates, has_later_attribute
from bcsurvey.analyses.mlir.checks.state import Code, applies
from bcsurvey.analyses.mlir.checks.symbols import check_code
from bcsurvey.analyses.mlir.ledger import (
    Culprit,
    blame,
    blame_code,
    close_ledger,
    lose,
    open_ledger,
)
from bcsurvey.analyses.mlir.replay.blame import Blamer, add_cycle, rank_copies
from bcsurvey.analyses.mlir.replay.tally import Tally, count_input, count_output
from bcsurvey.analyses.mlir.roots.order import add_root, is_kept
from bcsurvey.analyses.mlir.roots.search import Roots, find_roots
from bcsurvey.analyses.mlir.roots.unit_globals import take_unit_globals
from bcsurvey.analyses.mlir.rules.losses import Lost
from bcsurvey.analyses.mlir.rules.problems import Problem
from bcsurvey.analyses.mlir.rules.recipes import index_words, is_among
from bcsurvey.analyses.mlir.trip.attributes import count_uses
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
from bcsurvey.bitcode.batch import Module
from bcsurvey.bitcode.kinds import Kind, NamedKind
from bcsurvey.graph.walk import reset
from bcsurvey.kernels import I32, NONE, U8, Row, Struct, Vector, entry, inlined, kernel

MANY_COPIES = 32
"""A type with this many is a finding."""

_LEAST_ROOM = 15_000_000  # References, which take about 150 MB with their attributes.


class Loading(Row):
    """A module to replay, and what is known of it beforehand."""

    module: I32
    dropped_entries: I32  # Of its data layout.
    problem: U8  # What LLVM does as it loads it.
    has_odd_float: bool
    is_newer: bool  # A later LLVM than the profile's wrote it.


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
    code: Code
    alias_types: AliasTypes
    flaws: Vector[U8]  # By node: the Problem of an attribute made of it that is printed.


@entry
def replay_modules(replay: Replay, modules: Vector[Loading]) -> None:
    """Afterwards the reach, the attributes and the exported nodes are those of the last module."""
    reach = replay.reach
    index_words(reach.rules, reach.words)
    find_fates(replay.code)
    reset(replay.roots.blocks.walker)
    for index in range(len(modules)):
        loading = modules[index]
        module = reach.batch.modules[loading.module]
        count_input(replay.tally, reach, module)
        _load_and_import(replay, index, module, loading.problem)
        if not reach.rules.is_lossless:
            _check_loading(replay, module, loading)
            check_tbaa(replay.alias_types, reach, loading.module)
            check_code(replay.code, module)
        close_ledger(reach.ledger, reach.batch)
        _print_and_export(replay)
        count_output(replay.tally, reach, replay.exporter, replay.blamer.copies)
        _judge(replay)


@inlined
def _load_and_import(replay: Replay, index: int, module: Module, problem: int) -> None:
    reach, ledger = replay.reach, replay.reach.ledger
    culprits, invalid = len(ledger.culprits), NONE
    is_stripped = problem in (Problem.WRONG_VERSION, Problem.STRIPPED_BY_LLVM)
    has_debug_info = _debug_nodes(replay) > 0 and (reach.rules.is_lossless or not is_stripped)
    while True:
        open_ledger(ledger, index, reach.rules.loss_count)
        _import(replay, module, has_debug_info)
        if reach.invalid == NONE:
            break
        # LLVM would have stripped the debug info first, so start again without it.
        invalid, is_stripped, has_debug_info = reach.invalid, True, False
        ledger.culprits.resize(culprits)
    if problem != Problem.NONE:
        blame(ledger, reach.batch, problem, NONE)
    if invalid != NONE:
        blame(ledger, reach.batch, Problem.INVALID_DEBUG_INFO, invalid)
    if is_stripped:
        ledger.counts[Lost.STRIPPED] = max(_debug_nodes(replay), 1)


@inlined
def _check_loading(replay: Replay, module: Module, loading: Loading) -> None:
    batch, ledger = replay.reach.batch, replay.reach.ledger
    ledger.counts[Lost.LAYOUT_ENTRY] = loading.dropped_entries
    if loading.has_odd_float:
        blame_code(ledger, batch, Problem.LAYOUT_FLOAT, NONE, NONE, module.data_layout)
    if loading.is_newer:
        is_unreadable = applies(replay.code, Problem.UNREADABLE_BITCODE) and (
            _debug_nodes(replay) > 0 or has_later_attribute(replay.code, module)
        )
        problem = Problem.UNREADABLE_BITCODE if is_unreadable else Problem.NEWER_PRODUCER
        blame_code(ledger, batch, problem, NONE, NONE, module.producer)


@inlined
def _debug_nodes(replay: Replay) -> int:
    return replay.tally.totals.last().debug_nodes


@kernel
def _import(replay: Replay, module: Module, has_debug_info: bool) -> None:
    reach, roots, importer = replay.reach, replay.roots, replay.importer
    start_reach(reach, module.metadata_begin, module.metadata_end)
    scaled = replay.budget_per_node * _debug_nodes(replay)
    room = max(replay.budget // 3, _LEAST_ROOM) + scaled // 4
    start_import(importer, replay.budget + scaled, room)
    find_roots(roots, module, has_debug_info)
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
            importer.attributes.rows[attribute].uses = 1
            if importer.stopped_by == Problem.NONE:
                node = export_root(replay.exporter, attribute)
                if node != NONE and is_kept(replay.roots.exported, roots[index]):
                    replay.exporter.is_used[node] = True
    spread_used(replay.exporter)
    for index in range(len(importer.pending)):  # What an import that was cut short had in hand.
        if importer.pending[index] != NONE:
            importer.attributes.rows[importer.pending[index]].uses = 1
    replay.tally.totals.last().references = count_uses(importer.attributes)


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
        if rows[index].flaw != Problem.NONE and rows[index].uses > 0:
            flaws[rows[index].node] = rows[index].flaw
    for node in range(len(importer.translations)):
        # Nodes that differ only in what is lost share an attribute, and each is to blame.
        attribute = importer.translations[node].attribute
        if flaws[node] == Problem.NONE and attribute != NONE and rows[attribute].uses > 0:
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

"""The part of a module's debug info that the import reaches, as a profile sees it.

A node is read once, when it is first translated: into the edges that are followed, in order, and
a shape, which is a hash of all else that is kept. What is lost goes to the ledger then.
"""

from bcsurvey.analyses.mlir.ledger import Ledger, lose
from bcsurvey.analyses.mlir.rules.problems import Problem
from bcsurvey.analyses.mlir.rules.recipes import SLOTS, Action, Recipe, Rules, Step, is_among
from bcsurvey.bitcode.access import (
    element,
    integer,
    kind_of,
    length,
    name_of,
    reference,
    scalar,
    string_of,
)
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.dwarf import Flag, Tag
from bcsurvey.bitcode.kinds import Field, Kind
from bcsurvey.kernels import I16, I32, I64, NONE, U8, U32, Row, Struct, Vector, inlined, kernel
from bcsurvey.kernels.bits import trailing_zeros
from bcsurvey.kernels.hashing import IntMap, map_clear, map_get, map_put, mix

NULL_TYPE = 0
"""The node, the kind and the attribute that stand for `void` in a signature."""

_CACHE_LINE = 16  # In operands.
_HAS_WIDE_NUMBER = -1 << 63  # No step has this bit, and no other operand is below its default.
_KNOWN_FLAGS = (1 << 30) - 1 - (1 << 17) - (1 << 21)  # MLIR's `DIFlags`.
_DISTINCT_TAGS = (Tag.CLASS_TYPE, Tag.ENUMERATION_TYPE, Tag.STRUCTURE_TYPE, Tag.UNION_TYPE)
_LAST_ENCODING, _FIRST_HP_ENCODING, _LAST_HP_ENCODING = 0x12, 0x81, 0x86  # Those with a name.
_DEEPEST_BLOCK = 1000  # Ends a chain of scopes that is a cycle.


class ReachedNode(Row):
    shape: I64
    metadata: I32
    edges_begin: I32
    edges_end: I32
    null_loss: I16
    kind: U8
    flaw: U8  # The Problem that any attribute made of it has.
    last_round: U8  # Of its edges, on export.
    is_null: bool  # Whatever its edges give.
    is_recursive: bool
    is_array: bool
    is_vector: bool
    is_exported_distinct: bool
    has_identity: bool


class FollowedEdge(Row):
    target: I32  # Metadata; NONE for `void`.
    position: I32  # In the list, or else in the record.
    step: I16  # The one that made it.
    field: U8  # Copied from the step.
    export_round: U8  # Copied from the step.


class Text(Row):
    """A name or the like that a node keeps."""

    node: I32
    metadata: I32


class _LocalImport(Row):
    entity: I32
    next: I32


class Reach(Struct):
    batch: Batch
    rules: Rules
    words: IntMap  # The index of the rules' words.
    ledger: Ledger
    nodes: Vector[ReachedNode]
    edges: Vector[FollowedEdge]
    texts: Vector[Text]
    padded: Vector[I32]  # `SLOTS` operands, for a node near the end of the batch's.
    base: int  # The module's first metadata.
    node_of: Vector[I32]  # By `index_of`; NONE until it is read.
    filled: Vector[U32]  # By slot, from zeros: the nodes in which it lacks its default.
    invalid: int  # Metadata for which LLVM would strip all debug info, or NONE.
    local_imports: Vector[_LocalImport]
    first_local_import: IntMap  # By subprogram.
    lists_taken: IntMap


@kernel
def start_reach(reach: Reach, begin: int, end: int) -> None:
    reach.base = begin
    reach.invalid = NONE
    reach.node_of.assign(1 + end - begin, NONE)
    reach.edges.clear()
    reach.texts.clear()
    reach.local_imports.clear()
    map_clear(reach.first_local_import)
    map_clear(reach.lists_taken)
    reach.nodes.clear()
    reach.nodes.push().metadata = NONE  # NULL_TYPE


@kernel
def finish_reach(reach: Reach) -> None:
    """Moves what the slots lost to the ledger."""
    for index in range(len(reach.rules.lossy_slots)):
        slot = reach.rules.lossy_slots[index]
        reach.ledger.counts[reach.rules.slot_losses[slot]] += reach.filled[slot]
        reach.filled[slot] = 0


@inlined
def index_of(reach: Reach, metadata: int) -> int:
    """Numbers the module's metadata from 1, and NONE as 0."""
    return max(1 + metadata - reach.base, 0)


@inlined
def prefetch_node(reach: Reach, metadata: int) -> None:
    """For one that may soon be read. Waiting for memory is much of a replay's time."""
    first = reach.batch.metadata[max(metadata, 0)].first
    reach.batch.operands.prefetch(first)
    reach.batch.operands.prefetch(first + _CACHE_LINE)
    reach.node_of.prefetch(index_of(reach, metadata))


@kernel
def take_list(reach: Reach, unit: int, field: int) -> int:
    """One of a unit's lists; NONE if it has been taken before, as units may share one."""
    items = reference(reach.batch, unit, field)
    is_new = map_get(reach.lists_taken, items) == NONE
    map_put(reach.lists_taken, items, 0)
    return items if is_new else NONE


@kernel
def move_local_imports(reach: Reach, unit: int) -> None:
    """As `upgradeCULocals`: what a unit imports into a function is retained by that function."""
    batch = reach.batch
    imports = take_list(reach, unit, Field.IMPORTS)
    for index in range(length(batch, imports) - 1, -1, -1):
        entity = element(batch, imports, index)
        scope = reference(batch, entity, Field.SCOPE)
        for _ in range(_DEEPEST_BLOCK):
            if kind_of(batch, scope) not in (Kind.LEXICAL_BLOCK, Kind.LEXICAL_BLOCK_FILE):
                break
            scope = reference(batch, scope, Field.SCOPE)
        if kind_of(batch, scope) == Kind.SUBPROGRAM:
            moved = reach.local_imports.push()
            moved.entity = entity
            moved.next = map_get(reach.first_local_import, scope)
            map_put(reach.first_local_import, scope, len(reach.local_imports) - 1)


@inlined
def read_node(reach: Reach, metadata: int) -> None:
    """Adds its row to `nodes`."""
    record = reach.batch.metadata[metadata]
    recipe = reach.rules.recipes[record.layout]
    reach.node_of[index_of(reach, metadata)] = len(reach.nodes)
    node = reach.nodes.push()
    node.metadata = metadata
    node.kind = record.kind
    node.null_loss = recipe.null_loss
    node.is_recursive = recipe.is_recursive
    node.has_identity = recipe.has_identity & record.is_distinct
    node.is_exported_distinct = recipe.is_always_distinct | node.has_identity
    if not reach.rules.is_lossless:
        _heed_tag(reach.batch, node)

    node.edges_begin = len(reach.edges)
    size = record.count if record.kind in (Kind.TUPLE, Kind.EXPRESSION) else 0
    shape, present, due = _take_slots(reach, node, recipe)
    shape = _take_steps(reach, node, recipe, mix(shape, size << 8 | record.kind), due)
    if len(reach.local_imports) > 0 and record.kind == Kind.SUBPROGRAM:
        _retain_local_imports(reach, node, recipe)
    node.shape = mix(shape, metadata) if node.has_identity else shape
    lacks_extent = recipe.null_without != 0 and present & recipe.null_without == 0
    node.is_null = lacks_extent or not recipe.is_supported
    if node.is_null:
        reach.edges.resize(node.edges_begin)
    node.edges_end = len(reach.edges)
    if present & recipe.needed != recipe.needed:
        node.flaw = Problem.MISSING_FIELD
    elif present & recipe.after_list != 0:
        for edge in range(node.edges_begin, node.edges_end):
            if reach.edges[edge].field == recipe.ambiguous_list:
                node.flaw = Problem.AMBIGUOUS_LIST


@inlined
def _heed_tag(batch: Batch, node: ReachedNode) -> None:
    if node.kind == Kind.COMPOSITE_TYPE:
        node.is_vector = scalar(batch, node.metadata, Field.FLAGS) & Flag.VECTOR != 0
        tag = scalar(batch, node.metadata, Field.TAG)
        node.is_array = tag == Tag.ARRAY_TYPE
        node.is_exported_distinct = tag in _DISTINCT_TAGS
    elif node.kind == Kind.DERIVED_TYPE and scalar(batch, node.metadata, Field.TAG) == Tag.VARIABLE:
        node.flaw = Problem.STATIC_MEMBER
    elif node.kind == Kind.BASIC_TYPE:
        encoding = scalar(batch, node.metadata, Field.ENCODING)
        if not (encoding <= _LAST_ENCODING or _FIRST_HP_ENCODING <= encoding <= _LAST_HP_ENCODING):
            node.flaw = Problem.UNKNOWN_ENCODING


@inlined
def _take_slots(reach: Reach, node: ReachedNode, recipe: Recipe) -> tuple[int, int, int]:
    """Gives a hash of what they keep, those that do not have their default, and the steps due."""
    batch, rules = reach.batch, reach.rules
    record = batch.metadata[node.metadata]
    first, slots, count = record.first, recipe.slots_begin, min(record.count, recipe.slot_count)
    batch.operands.prefetch(first - _CACHE_LINE)  # Its lists are written just before it.
    operands = batch.operands
    if first + SLOTS > len(operands):
        reach.padded.clear()
        reach.padded.extend(operands, first, len(operands))
        reach.padded.resize(SLOTS)
        operands, first = reach.padded, 0
    shape = present = due = 0
    for position in range(SLOTS):  # With no branch and a fixed length, LLVM vectorises it.
        slot = slots + position
        change = (operands[first + position] - rules.defaults[slot]) * (position < count)
        differs = int(change != 0)
        shape += rules.weights[slot] * change
        due |= rules.triggers[slot] & -differs | change & _HAS_WIDE_NUMBER
        reach.filled[slot] += differs
        present |= differs << position
    numbers = present & recipe.numbers if due & _HAS_WIDE_NUMBER else 0
    while numbers != 0:  # A wide one is an index, where equal numbers must hash alike.
        position = trailing_zeros(numbers)
        operand = operands[first + position]
        if operand < 0:
            wide = mix(0, batch.wide_scalars[~operand])
            shape += rules.weights[slots + position] * (wide - operand)
        numbers &= numbers - 1
    texts = present & recipe.texts
    while texts != 0:
        text = reach.texts.push()  # Measured later, in a loop that need not wait for each.
        text.node = len(reach.nodes) - 1
        text.metadata = operands[first + trailing_zeros(texts)]
        texts &= texts - 1
    return shape, present, due & ~_HAS_WIDE_NUMBER | recipe.always_due


@inlined
def _take_steps(reach: Reach, node: ReachedNode, recipe: Recipe, shape: int, due: int) -> int:
    """Adds what they keep to the shape."""
    batch = reach.batch
    record = batch.metadata[node.metadata]
    while due != 0:
        step = reach.rules.steps[recipe.steps_begin + trailing_zeros(due)]
        due &= due - 1
        if step.action == Action.FOLLOW:  # Half of all steps, so it goes the shortest way.
            item = batch.operands[record.first + step.position]
            if is_among(step.mask, batch.metadata[item].kind):
                _follow(reach, node, step, item, step.position)
            else:
                _refuse(reach, node, item)
            continue
        for position in range(step.position, record.count if step.repeats else step.position + 1):
            operand, kept = batch.operands[record.first + position], 0
            if step.action <= Action.LOSE_NUMBER:
                number = operand if operand >= 0 else batch.wide_scalars[~operand]
                kept = _take_number(reach, node, step, number)
            elif operand != NONE:
                kept = _take_reference(reach, node, step, operand, position)
            if kept != 0:
                shape = mix(shape + (position << 40), kept)
    return shape


@inlined
def _take_number(reach: Reach, node: ReachedNode, step: Step, number: int) -> int:
    """Gives what the attribute keeps of it, or 0."""
    if step.action == Action.KEEP_NUMBER:
        return number & step.mask
    if step.action == Action.KEEP_FLAGS and number & ~_KNOWN_FLAGS == 0:
        return number
    if number & step.mask != step.default:
        lose(reach.ledger, step.loss, node.metadata)
    return 0


@inlined
def _take_reference(reach: Reach, node: ReachedNode, step: Step, item: int, position: int) -> int:
    """Likewise."""
    batch, action = reach.batch, step.action
    kind = batch.metadata[item].kind
    if action == Action.FOLLOW_LIST:
        _follow_list(reach, node, step, item)
    elif not is_among(step.mask, kind):
        if action == Action.KEEP_CONSTANT:
            lose(reach.ledger, step.loss, node.metadata)
    elif action == Action.KEEP_LEAF:
        return item + 1
    elif action == Action.FOLLOW_SOME:
        _follow(reach, node, step, item, position)
    elif action == Action.KEEP_CONSTANT:
        return integer(batch, item)
    elif action == Action.KEEP_PRESENCE:
        if string_of(batch, item) != name_of(batch, node.metadata):
            lose(reach.ledger, step.loss, node.metadata)
        return 1
    elif kind != Kind.TUPLE or length(batch, item) > 0:
        lose(reach.ledger, step.loss, node.metadata)
    return 0


@kernel
def _follow_list(reach: Reach, node: ReachedNode, step: Step, items: int) -> None:
    batch = reach.batch
    is_members = node.kind == Kind.COMPOSITE_TYPE and not node.is_vector
    if kind_of(batch, items) != Kind.TUPLE:
        reach.invalid = node.metadata
    elif is_members and reach.rules.drops_members:
        if length(batch, items) > 0:
            lose(reach.ledger, step.loss, node.metadata)
        return
    for index in range(length(batch, items)):
        item = element(batch, items, index)
        if step.field == Field.ANNOTATIONS and not _is_text_pair(batch, item):
            lose(reach.ledger, step.loss, node.metadata)
        elif is_among(step.mask, kind_of(batch, item)) or (
            item == NONE and step.field == Field.TYPES
        ):
            _follow(reach, node, step, item, index)
        else:
            _refuse(reach, node, item)


@inlined
def _refuse(reach: Reach, node: ReachedNode, item: int) -> None:
    if kind_of(reach.batch, item) != Kind.STRING:  # Before LLVM 3.9 one could stand for a type.
        reach.invalid = node.metadata


@inlined
def _is_text_pair(batch: Batch, item: int) -> bool:
    return length(batch, item) == 2 and string_of(batch, element(batch, item, 1)) != NONE


@inlined
def _follow(reach: Reach, node: ReachedNode, step: Step, item: int, position: int) -> None:
    prefetch_node(reach, item)
    edge = reach.edges.push()
    edge.target = item
    edge.position = position
    edge.step = step.number
    edge.field = step.field
    edge.export_round = step.export_round
    node.last_round = max(node.last_round, step.export_round)
    if is_among(step.unreadable, kind_of(reach.batch, item)):
        node.flaw = Problem.UNREADABLE_SCOPE


@kernel
def _retain_local_imports(reach: Reach, node: ReachedNode, recipe: Recipe) -> None:
    position = length(reach.batch, reference(reach.batch, node.metadata, Field.RETAINED_NODES))
    for index in range(recipe.steps_begin, recipe.steps_end):
        step = reach.rules.steps[index]
        if step.field == Field.RETAINED_NODES and step.action == Action.FOLLOW_LIST:
            moved = map_get(reach.first_local_import, node.metadata)
            while moved != NONE:
                _follow(reach, node, step, reach.local_imports[moved].entity, position)
                moved = reach.local_imports[moved].next
                position += 1

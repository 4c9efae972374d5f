"""The part of a module's debug info that the import reaches, as a profile sees it.

A node is read once, when it is first translated: into the edges that are followed, in order, and
a shape, which is a hash of all else that is kept. What is lost goes to the ledger then.
"""

from bcsurvey.analyses.mlir.ledger import Ledger, Problem, lose
from bcsurvey.analyses.mlir.profiles import OnNull
from bcsurvey.analyses.mlir.recipes import Action, Recipe, Rules, Step, is_among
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
from bcsurvey.bitcode.dwarf import Tag
from bcsurvey.bitcode.kinds import Field, Kind
from bcsurvey.kernels import I16, I32, I64, NONE, U8, Row, Struct, Vector, inlined, kernel
from bcsurvey.kernels.bits import trailing_zeros
from bcsurvey.kernels.hashing import IntMap, map_clear, map_get, map_put, mix

NULL_TYPE = 0
"""The node, the kind and the attribute that stand for `void` in a signature."""

_VECTOR_FLAG = 1 << 11
_KNOWN_FLAGS = (1 << 30) - 1 - (1 << 17) - (1 << 21)  # MLIR's `DIFlags`.
_DISTINCT_TAGS = (Tag.CLASS_TYPE, Tag.ENUMERATION_TYPE, Tag.STRUCTURE_TYPE, Tag.UNION_TYPE)
_DEEPEST_BLOCK = 1000  # Ends a chain of scopes that is a cycle.


class Node(Row):
    shape: I64
    metadata: I32
    edges_begin: I32
    edges_end: I32
    string_bytes: I32
    null_loss: I16
    kind: U8
    flaw: U8  # The Problem that any attribute made of it has.
    last_round: U8
    is_read: bool
    is_null: bool  # Whatever its edges give.
    is_recursive: bool
    is_vector: bool
    is_exported_distinct: bool
    has_identity: bool


class Edge(Row):
    target: I32
    position: I32  # In the list, or else in the record.
    loss: I16  # That of its field.
    field: U8
    on_null: U8
    export_round: U8
    is_in_list: bool


class _LocalImport(Row):
    entity: I32
    next: I32


class Plan(Struct):
    batch: Batch
    rules: Rules
    words: IntMap  # The index of the rules' words.
    ledger: Ledger
    nodes: Vector[Node]
    edges: Vector[Edge]
    base: int  # The module's first metadata.
    node_of: Vector[I32]  # By metadata, from `base`.
    invalid: int  # Metadata for which LLVM would strip all debug info, or NONE.
    local_imports: Vector[_LocalImport]
    first_local_import: IntMap  # By subprogram.
    lists_taken: IntMap


@kernel
def start_plan(plan: Plan, begin: int, end: int) -> None:
    plan.base = begin
    plan.invalid = NONE
    plan.node_of.assign(end - begin, NONE)
    plan.edges.clear()
    plan.local_imports.clear()
    map_clear(plan.first_local_import)
    map_clear(plan.lists_taken)
    plan.nodes.clear()
    plan.nodes.push().metadata = NONE  # NULL_TYPE


@inlined
def node_for(plan: Plan, metadata: int) -> int:
    """The row of a metadata node. It is not read yet if it is new."""
    index = metadata - plan.base
    if plan.node_of[index] == NONE:
        plan.node_of[index] = len(plan.nodes)
        plan.nodes.push().metadata = metadata
    return plan.node_of[index]


@kernel
def take_list(plan: Plan, unit: int, field: int) -> int:
    """One of a unit's lists; NONE if it has been taken before, as units may share one."""
    items = reference(plan.batch, unit, field)
    is_new = map_get(plan.lists_taken, items) == NONE
    map_put(plan.lists_taken, items, 0)
    return items if is_new else NONE


@kernel
def move_local_imports(plan: Plan, unit: int) -> None:
    """As `upgradeCULocals`: what a unit imports into a function is retained by that function."""
    batch = plan.batch
    imports = take_list(plan, unit, Field.IMPORTS)
    for index in range(length(batch, imports) - 1, -1, -1):
        entity = element(batch, imports, index)
        scope = reference(batch, entity, Field.SCOPE)
        for _ in range(_DEEPEST_BLOCK):
            if kind_of(batch, scope) not in (Kind.LEXICAL_BLOCK, Kind.LEXICAL_BLOCK_FILE):
                break
            scope = reference(batch, scope, Field.SCOPE)
        if kind_of(batch, scope) == Kind.SUBPROGRAM:
            moved = plan.local_imports.push()
            moved.entity = entity
            moved.next = map_get(plan.first_local_import, scope)
            map_put(plan.first_local_import, scope, len(plan.local_imports) - 1)


@kernel
def read_node(plan: Plan, row: int) -> None:
    node = plan.nodes[row]
    record = plan.batch.metadata[node.metadata]
    recipe = plan.rules.recipes[record.layout]
    node.is_read = True
    node.kind = record.kind
    node.null_loss = recipe.null_loss
    node.last_round = recipe.last_round
    node.is_recursive = recipe.is_recursive
    node.has_identity = recipe.has_identity and record.is_distinct
    node.is_exported_distinct = recipe.is_always_distinct or node.has_identity
    if not plan.rules.is_lossless:
        _heed_tag(plan.batch, node)

    node.edges_begin = len(plan.edges)
    size = record.count if record.kind in (Kind.TUPLE, Kind.EXPRESSION) else 0
    shape, present = _take_slots(plan, node, recipe)
    shape = _take_steps(plan, node, recipe, mix(shape, size << 8 | record.kind), present)
    if record.kind == Kind.SUBPROGRAM and len(plan.local_imports) > 0:
        _retain_local_imports(plan, node, recipe.steps_begin, recipe.steps_end)
    node.shape = mix(shape, node.metadata) if node.has_identity else shape
    lacks_extent = recipe.null_without != 0 and present & recipe.null_without == 0
    node.is_null = lacks_extent or not recipe.is_supported
    node.edges_end = node.edges_begin if node.is_null else len(plan.edges)
    if present & recipe.needed != recipe.needed:
        node.flaw = Problem.MISSING_FIELD
    elif present & recipe.after_list != 0:
        for edge in range(node.edges_begin, node.edges_end):
            if plan.edges[edge].field == recipe.ambiguous_list:
                node.flaw = Problem.AMBIGUOUS_LIST


@inlined
def _heed_tag(batch: Batch, node: Node) -> None:
    if node.kind == Kind.COMPOSITE_TYPE:
        node.is_vector = scalar(batch, node.metadata, Field.FLAGS) & _VECTOR_FLAG != 0
        node.is_exported_distinct = scalar(batch, node.metadata, Field.TAG) in _DISTINCT_TAGS
    elif node.kind == Kind.DERIVED_TYPE and scalar(batch, node.metadata, Field.TAG) == Tag.VARIABLE:
        node.flaw = Problem.STATIC_MEMBER


@inlined
def _take_slots(plan: Plan, node: Node, recipe: Recipe) -> tuple[int, int]:
    """Gives a hash of what they keep, and the set of positions that do not have their default."""
    batch, counts = plan.batch, plan.ledger.counts
    record = batch.metadata[node.metadata]
    first, slots_begin = record.first, recipe.slots_begin
    shape = present = negative = 0
    for position in range(min(record.count, recipe.slots_end - slots_begin)):
        slot, operand = plan.rules.slots[slots_begin + position], batch.operands[first + position]
        differs = int(operand != slot.default)
        shape += slot.weight * (operand - slot.default)
        counts[slot.loss] += differs
        present |= differs << position
        negative |= int(operand < 0) << position
    wide = negative & recipe.numbers
    while wide != 0:  # These were indices, where equal numbers must hash alike.
        position = trailing_zeros(wide)
        operand = batch.operands[first + position]
        shape += plan.rules.slots[slots_begin + position].weight * (
            mix(0, batch.wide_scalars[~operand]) - operand
        )
        wide &= wide - 1
    texts = present & recipe.texts
    while texts != 0:
        string = string_of(batch, batch.operands[first + trailing_zeros(texts)])
        if string != NONE:
            node.string_bytes += batch.string_offsets[string + 1] - batch.string_offsets[string]
        texts &= texts - 1
    return shape, present


@inlined
def _take_steps(plan: Plan, node: Node, recipe: Recipe, shape: int, present: int) -> int:
    """Adds what they keep to the shape."""
    batch, steps, begin = plan.batch, plan.rules.steps, recipe.steps_begin
    record = batch.metadata[node.metadata]
    due = 0
    for index in range(recipe.steps_end - begin):
        step = steps[begin + index]
        due |= (present >> step.position & 1 | step.repeats) << index
    while due != 0:
        step = steps[begin + trailing_zeros(due)]
        due &= due - 1
        for position in range(step.position, record.count if step.repeats else step.position + 1):
            operand, kept = batch.operands[record.first + position], 0
            if step.action <= Action.LOSE_NUMBER:
                number = operand if operand >= 0 else batch.wide_scalars[~operand]
                kept = _take_number(plan, node, step, number)
            elif operand != NONE:
                kept = _take_reference(plan, node, step, operand, position)
            if kept != 0:
                shape = mix(shape + (position << 40), kept)
    return shape


@inlined
def _take_number(plan: Plan, node: Node, step: Step, number: int) -> int:
    """Gives what the attribute keeps of it, or 0."""
    if step.action == Action.KEEP_NUMBER:
        return number & step.mask
    if step.action == Action.KEEP_FLAGS and number & ~_KNOWN_FLAGS == 0:
        return number
    if number & step.mask != step.default:
        lose(plan.ledger, step.loss, node.metadata)
    return 0


@inlined
def _take_reference(plan: Plan, node: Node, step: Step, item: int, position: int) -> int:
    """Likewise."""
    batch, action = plan.batch, step.action
    kind = batch.metadata[item].kind
    if action == Action.FOLLOW_LIST:
        _follow_list(plan, node, step, item)
    elif not is_among(step.mask, kind):
        if action == Action.KEEP_CONSTANT:
            lose(plan.ledger, step.loss, node.metadata)
        # Before LLVM 3.9 a string could stand for a type.
        elif action == Action.FOLLOW and kind != Kind.STRING:
            plan.invalid = node.metadata
    elif action == Action.KEEP_LEAF:
        return item + 1
    elif action >= Action.FOLLOW:
        _follow(plan, node, step, item, position)
    elif action == Action.KEEP_CONSTANT:
        return integer(batch, item)
    elif action == Action.KEEP_PRESENCE:
        if string_of(batch, item) != name_of(batch, node.metadata):
            lose(plan.ledger, step.loss, node.metadata)
        return 1
    elif kind != Kind.TUPLE or length(batch, item) > 0:
        lose(plan.ledger, step.loss, node.metadata)
    return 0


@kernel
def _follow_list(plan: Plan, node: Node, step: Step, items: int) -> None:
    batch = plan.batch
    is_members = node.kind == Kind.COMPOSITE_TYPE and not node.is_vector
    if kind_of(batch, items) != Kind.TUPLE:
        plan.invalid = node.metadata
    elif is_members and plan.rules.drops_members:
        if length(batch, items) > 0:
            lose(plan.ledger, step.loss, node.metadata)
        return
    for index in range(length(batch, items)):
        item = element(batch, items, index)
        if step.field == Field.ANNOTATIONS and not _is_text_pair(batch, item):
            lose(plan.ledger, step.loss, node.metadata)
        elif is_among(step.mask, kind_of(batch, item)) or (
            item == NONE and step.field == Field.TYPES
        ):
            _follow(plan, node, step, item, index)
        elif kind_of(batch, item) != Kind.STRING:
            plan.invalid = node.metadata


@inlined
def _is_text_pair(batch: Batch, item: int) -> bool:
    return length(batch, item) == 2 and string_of(batch, element(batch, item, 1)) != NONE


@kernel
def _follow(plan: Plan, node: Node, step: Step, item: int, position: int) -> None:
    target = NULL_TYPE if item == NONE else node_for(plan, item)
    edge = plan.edges.push()
    edge.target = target
    edge.position = position
    edge.loss = step.loss
    edge.field = step.field
    edge.on_null = step.on_null
    edge.export_round = step.export_round
    edge.is_in_list = step.action == Action.FOLLOW_LIST
    if step.on_null == OnNull.FAIL_IF_ARRAY:
        is_array = scalar(plan.batch, node.metadata, Field.TAG) == Tag.ARRAY_TYPE
        edge.on_null = OnNull.FAIL if is_array else OnNull.LOSE
    elif step.field == Field.SCOPE and is_among(
        plan.rules.unreadable_scopes, kind_of(plan.batch, item)
    ):
        node.flaw = Problem.UNREADABLE_SCOPE


@kernel
def _retain_local_imports(plan: Plan, node: Node, begin: int, end: int) -> None:
    position = length(plan.batch, reference(plan.batch, node.metadata, Field.RETAINED_NODES))
    for index in range(begin, end):
        step = plan.rules.steps[index]
        if step.field == Field.RETAINED_NODES and step.action == Action.FOLLOW_LIST:
            moved = map_get(plan.first_local_import, node.metadata)
            while moved != NONE:
                _follow(plan, node, step, plan.local_imports[moved].entity, position)
                moved = plan.local_imports[moved].next
                position += 1

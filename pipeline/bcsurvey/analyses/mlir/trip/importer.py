"""`DebugImporter::translate` over `CyclicReplacerCache`, with an explicit stack.

A result that holds a self reference depends on the frame which that refers to, and is cached
only while the innermost such frame lasts. Translating it again afterwards is what copies types.

MLIR keeps a set of such frames for each frame, and hands it to the caller. So a frame depends on
an outer one exactly if that was referred to since the frame began, and a time stamp does instead.
"""

from bcsurvey.analyses.mlir.ledger import lose
from bcsurvey.analyses.mlir.rules.problems import Problem
from bcsurvey.analyses.mlir.rules.profiles import OnNull
from bcsurvey.analyses.mlir.trip.attributes import (
    Attributes,
    Recursion,
    add_attribute,
    clear_attributes,
    content_of,
    first_with,
    operand_hash,
)
from bcsurvey.analyses.mlir.trip.reach import NULL_TYPE, Reach, index_of, prefetch_node, read_node
from bcsurvey.kernels import I32, I64, NONE, Row, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import mix

_EDGES_PER_STEP = 8
"""A step may look at this many edges on average, so that long lists cannot outrun the budget."""

_NO_FRAME = 2**31 - 1
_NO_RESULT = -2


class Translation(Row):
    """What the importer knows of a node, besides a closed result."""

    frame_began: I64  # Tells the frame that the result depends on from later ones in its place.
    count: I64
    frame: I32
    attribute: I32  # The last result.
    open_frames: I32  # One past the innermost frame that is translating it; 0 if none is.
    self_reference: I32  # 0 until there is one.
    needed: I32  # The node of a frame that a result has depended on.


class _Frame(Row):
    began: I64  # In steps.
    referred_to: I64  # The step at which a result last came to depend on it.
    content: I64  # This and the next: what `content_of` gives for its operands so far.
    newest: I32
    node: I32
    edge: I32
    end: I32
    pending_begin: I32
    shadowed: I32  # The node's `open_frames` before.
    breaker: I32  # The innermost frame so far that can carry a recursion id.
    innermost: I32  # Of the frames that it depends on, itself included; or NONE.
    outermost: I32
    has_null: bool
    has_failed: bool


class Importer(Struct):
    reach: Reach
    attributes: Attributes
    closed: Vector[I32]  # By `index_of`: the results that depend on no frame, and so last.
    translations: Vector[Translation]  # By node.
    stack: Vector[_Frame]
    pending: Vector[I32]  # The operands that the frames have so far.
    budget: int  # In steps.
    room: int  # The budget for memory, in operands.
    steps: int
    edges: int
    depth: int
    deepest_root: int
    stopped_by: int  # A Problem.
    stopped_at: int  # A node.


@kernel
def start_import(importer: Importer, budget: int, room: int) -> None:
    clear_attributes(importer.attributes)
    importer.stack.clear()
    importer.pending.clear()
    importer.translations.clear()
    importer.translations.push().attribute = NULL_TYPE
    importer.closed.assign(len(importer.reach.node_of), _NO_RESULT)
    importer.closed[index_of(importer.reach, NONE)] = NULL_TYPE
    importer.budget = budget
    importer.room = room
    importer.steps = importer.edges = importer.depth = 0
    importer.stopped_by = Problem.NONE


@kernel
def import_roots(importer: Importer, roots: Vector[I32]) -> None:
    """Translates some metadata, unless `stopped_by` comes to say why not."""
    for index in range(len(roots)):
        prefetch_node(importer.reach, roots[min(index + 2, len(roots) - 1)])
        if importer.stopped_by == Problem.NONE:
            _import_root(importer, roots[index])


@inlined
def _import_root(importer: Importer, root: int) -> None:
    stack = importer.stack
    target = root if importer.closed[index_of(importer.reach, root)] == _NO_RESULT else NONE
    while target != NONE or len(stack) > 0:
        if target == NONE:
            _finish(importer)
        elif not _begin(importer, target):
            return
        target = _advance(importer) if len(stack) > 0 else NONE


@inlined
def result_of(importer: Importer, root: int) -> int:
    """The attribute of a root; NONE if it is null, or if the import stopped before it."""
    return NONE if root == NONE else max(importer.closed[index_of(importer.reach, root)], NONE)


@inlined
def _advance(importer: Importer) -> int:
    """Takes the top frame's edges up to one that needs a new frame; gives its target, or NONE."""
    reach, frame = importer.reach, importer.stack.last()
    while frame.edge < frame.end:
        target = reach.edges[frame.edge].target
        attribute = importer.closed[index_of(reach, target)]
        if attribute == _NO_RESULT:
            attribute = _dependent_result(importer, frame, reach.node_of[index_of(reach, target)])
            if attribute == _NO_RESULT:
                return target
        _accept(importer, frame, attribute)
    return NONE


@inlined
def _dependent_result(importer: Importer, frame: _Frame, node: int) -> int:
    """One whose frame still lasts, or else a self reference; `_NO_RESULT` if there is neither."""
    if node == NONE:
        return _NO_RESULT
    stack, known = importer.stack, importer.translations[node]
    if known.frame < len(stack) and stack[known.frame].began == known.frame_began:
        _depend(importer, frame, known.frame)
        return known.attribute
    if known.open_frames == 0 or not importer.reach.nodes[node].is_recursive:
        return _NO_RESULT
    if known.self_reference == 0:
        known.self_reference = len(importer.attributes.rows)
        add_attribute(importer.attributes, importer.reach, node, Recursion.SELF_REFERENCE)
    _depend(importer, frame, known.open_frames - 1)
    return known.self_reference


@inlined
def _depend(importer: Importer, frame: _Frame, outer: int) -> None:
    importer.stack[outer].referred_to = importer.steps
    frame.innermost = max(frame.innermost, outer)
    frame.outermost = min(frame.outermost, outer)


@inlined
def _accept(importer: Importer, frame: _Frame, attribute: int) -> None:
    importer.pending.append(attribute)
    frame.edge += 1
    if attribute != NONE:
        frame.content += operand_hash(importer.reach.edges[frame.edge - 1], attribute)
        frame.newest = max(frame.newest, attribute)
    else:
        frame.has_null = True
        reach = importer.reach
        on_null = reach.rules.steps[reach.edges[frame.edge - 1].step].on_null
        is_array = reach.nodes[frame.node].is_array
        if on_null == OnNull.FAIL or (on_null == OnNull.FAIL_IF_ARRAY and is_array):
            frame.has_failed = True
            frame.edge = frame.end


@inlined
def _begin(importer: Importer, metadata: int) -> bool:
    """Pushes a frame, or else stops the import."""
    stack, reach = importer.stack, importer.reach
    depth, target = len(stack), reach.node_of[index_of(reach, metadata)]
    if target == NONE:
        target = len(reach.nodes)
        read_node(reach, metadata)
        importer.translations.push()
    known, node = importer.translations[target], reach.nodes[target]
    breaker = stack[depth - 1].breaker if depth > 0 else NONE
    is_endless = known.open_frames - 1 > breaker  # It would come the same way round for ever.
    if is_endless or _is_over_budget(importer):
        importer.stopped_by = Problem.UNBREAKABLE_CYCLE if is_endless else Problem.OVER_BUDGET
        importer.stopped_at = target
        return False
    importer.steps += 1
    importer.edges += node.edges_end - node.edges_begin
    frame = stack.push()
    frame.began = importer.steps
    frame.content = node.shape
    frame.node = target
    frame.edge = node.edges_begin
    frame.end = node.edges_end
    frame.pending_begin = len(importer.pending)
    frame.shadowed = known.open_frames
    frame.breaker = depth if node.is_recursive else breaker
    frame.innermost = NONE
    frame.outermost = _NO_FRAME
    frame.has_failed = node.is_null
    known.open_frames = depth + 1
    known.count += 1
    if depth >= importer.depth:
        importer.depth = depth + 1
        importer.deepest_root = stack[0].node
    return True


@inlined
def _is_over_budget(importer: Importer) -> bool:
    work = max(importer.steps, importer.edges // _EDGES_PER_STEP)
    stored = len(importer.attributes.operands) + len(importer.reach.edges)
    return work >= importer.budget or stored > importer.room


@inlined
def _finish(importer: Importer) -> None:
    """Makes the top frame's attribute, caches it, and hands it to the caller."""
    stack, reach = importer.stack, importer.reach
    top = len(stack) - 1
    frame = stack[top]
    known = importer.translations[frame.node]
    flaw = _spread_nulls(importer, frame) if frame.has_null and not frame.has_failed else 0
    attribute = NONE
    if not frame.has_failed:
        recursion = Recursion.DEFINITION if frame.innermost == top else Recursion.NONE
        attribute = _intern(importer, frame, recursion)
        if flaw != Problem.NONE:
            importer.attributes.rows[attribute].flaw = flaw
    elif known.count == 1:
        node = reach.nodes[frame.node]
        lose(reach.ledger, node.null_loss, node.metadata)

    outer = _innermost_outer(importer, top) if frame.innermost == top else frame.innermost
    index = index_of(reach, reach.nodes[frame.node].metadata)
    if outer == NONE:
        importer.closed[index] = known.attribute = attribute
    elif importer.closed[index] == _NO_RESULT:
        known.attribute = attribute
        known.frame = outer
        known.frame_began = stack[outer].began
        known.needed = stack[outer].node
    known.open_frames = frame.shadowed
    importer.pending.resize(frame.pending_begin)
    if top > 0:
        caller = stack[top - 1]
        if outer != NONE:
            caller.innermost = max(caller.innermost, outer)
            caller.outermost = min(caller.outermost, frame.outermost)
        _accept(importer, caller, attribute)
    stack.drop()


@inlined
def _intern(importer: Importer, frame: _Frame, recursion: int) -> int:
    attributes = importer.attributes
    content = frame.content if recursion == Recursion.NONE else mix(frame.content, ~frame.node)
    found = first_with(attributes, content, frame.newest, len(attributes.rows))
    if found == len(attributes.rows):
        attribute = add_attribute(attributes, importer.reach, frame.node, recursion)
        attribute.flaw = importer.reach.nodes[frame.node].flaw
        attribute.operands_begin = len(attributes.operands)
        attributes.operands.extend(importer.pending, frame.pending_begin, len(importer.pending))
        attribute.operands_end = len(attributes.operands)
    return found


@inlined
def _innermost_outer(importer: Importer, top: int) -> int:
    """The innermost frame but itself that the top one depends on, or NONE."""
    stack = importer.stack
    if stack[top].outermost == top:
        return NONE
    outer = stack[top - 1].breaker
    while stack[outer].referred_to < stack[top].began:
        outer = stack[outer - 1].breaker
        importer.edges += 1
    return outer


@kernel
def _spread_nulls(importer: Importer, frame: _Frame) -> int:
    """Applies `OnNull` to the frame's null operands. Gives the Problem that this leaves."""
    reach, pending = importer.reach, importer.pending
    node = reach.nodes[frame.node]
    shift = frame.pending_begin - node.edges_begin
    flaw, handled = Problem.NONE, NONE
    for index in range(node.edges_begin, node.edges_end):
        edge = reach.edges[index]
        if pending[shift + index] != NONE or edge.field == handled:
            continue
        handled, step = edge.field, reach.rules.steps[edge.step]
        if step.on_null == OnNull.FAIL_AT_END:
            frame.has_failed = True
        elif step.on_null == OnNull.CRASH:
            flaw = Problem.MISSING_FIELD
        elif importer.translations[frame.node].count == 1:
            lose(reach.ledger, step.loss, node.metadata)
        if step.on_null == OnNull.CLEAR_LIST:
            flaw = Problem.EMPTY_VECTOR if node.is_vector else flaw
            for other in range(node.edges_begin, node.edges_end):
                if reach.edges[other].field == edge.field:
                    pending[shift + other] = NONE
    frame.content, frame.newest = content_of(reach, node, pending, frame.pending_begin)
    return flaw

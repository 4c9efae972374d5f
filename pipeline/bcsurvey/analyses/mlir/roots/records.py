"""Which debug records MLIR keeps, and where it moves them: to just after their value."""

from bcsurvey.analyses.mlir.ledger import blame_code, lose
from bcsurvey.analyses.mlir.roots.blocks import Blocks, block_of, is_live
from bcsurvey.analyses.mlir.roots.order import Order, add_location, add_root
from bcsurvey.analyses.mlir.rules.losses import Lost
from bcsurvey.analyses.mlir.rules.problems import Problem
from bcsurvey.analyses.mlir.trip.reach import Reach
from bcsurvey.bitcode.access import kind_of
from bcsurvey.bitcode.batch import Batch, DebugRecord, Global, Instruction
from bcsurvey.bitcode.kinds import DebugRecordKind, Kind, Opcode, ValueKind
from bcsurvey.kernels import I32, NONE, Row, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import IntMap, map_clear, map_setdefault, mix

# The places that records go to. Then come one for each instruction and one for each constant.
_ARGUMENTS, _UNDEFINED, _INSTRUCTIONS = range(3)
_AT_THE_TOP = (Opcode.PHI, Opcode.LANDINGPAD)


class _Placed(Row):
    record: I32
    next: I32


class Records(Struct):
    reach: Reach
    blocks: Blocks
    variables: Vector[I32]  # Of each record of the module that is kept if its variable is.
    # The rest is about the function in hand.
    met_at: Vector[I32]  # By instruction: the first record before it, or NONE.
    tops: Vector[I32]  # By a block's first instruction: its `_top_of`, once that is known.
    postponed: Vector[I32]
    placed: Vector[_Placed]
    first_at: Vector[I32]  # By place. Each record goes in front of those already there.
    constants: IntMap  # The place of each, by a hash.


@inlined
def start_function(records: Records, function: Global) -> None:
    batch = records.reach.batch
    records.postponed.clear()
    records.placed.clear()
    map_clear(records.constants)
    count = function.instructions_end - function.instructions_begin
    records.first_at.assign(_INSTRUCTIONS + count, NONE)
    records.tops.assign(count, NONE)
    records.met_at.assign(count, NONE)
    for record in range(function.records_end - 1, function.records_begin - 1, -1):
        batch.values.prefetch(batch.records[record].value)
        instruction = batch.records[record].instruction
        if function.instructions_begin <= instruction < function.instructions_end:
            records.met_at[instruction - records.blocks.begin] = record


@inlined
def meet_records(records: Records, order: Order, instruction: int) -> None:
    """Takes those that stand before an instruction."""
    batch = records.reach.batch
    record = records.met_at[instruction - records.blocks.begin]
    while NONE < record < len(batch.records) and batch.records[record].instruction == instruction:
        _meet_record(records, order, record, batch.instructions[instruction])
        record += 1


@inlined
def place_after(records: Records, instruction: int) -> int:
    return _INSTRUCTIONS + instruction - records.blocks.begin


@inlined
def _meet_record(records: Records, order: Order, index: int, instruction: Instruction) -> None:
    """Imports a label at once, and puts a variable off until the end of the function."""
    reach, batch = records.reach, records.reach.batch
    record = batch.records[index]
    is_intrinsic = (
        instruction.opcode == Opcode.CALL
        and instruction.callee >= 0
        and batch.globals[instruction.callee].is_intrinsic
    )
    if is_intrinsic and not (reach.rules.converts_records or reach.rules.is_lossless):
        # Blame the intrinsic only for the records that would be kept without it.
        loss = _loss_of(records, record)
        lose(reach.ledger, Lost.BEFORE_INTRINSIC if loss == NONE else loss, record.variable)
    elif record.kind == DebugRecordKind.LABEL:
        add_location(order, batch, record.scope, record.inlined_at)
        add_root(order, batch, record.variable)
        is_placed = is_live(records.blocks, batch, record.instruction)
        _keep(records, index, place_after(records, record.instruction) if is_placed else _UNDEFINED)
    else:
        records.postponed.append(index)


@inlined
def import_variables(records: Records, order: Order) -> None:
    reach, batch = records.reach, records.reach.batch
    for row in range(len(records.postponed)):
        record = batch.records[records.postponed[row]]
        add_location(order, batch, record.scope, record.inlined_at)
        loss = NONE if reach.rules.is_lossless else _loss_of(records, record)
        if loss == NONE or record.value != NONE:
            add_root(order, batch, record.variable)
        if loss == NONE:
            _keep(records, records.postponed[row], _place_of(records, record))
            continue
        lose(reach.ledger, loss, record.variable)
        if loss == Lost.ASSIGNMENT and reach.rules.converts_records:
            _blame(records, Problem.ASSIGNMENT_TRACKING, record)


@inlined
def export_entry_records(records: Records, order: Order) -> None:
    """Those of arguments and constants, which stand ahead of the first instruction.

    MLIR orders constants by the first instruction to use each. To save a pass over all operands,
    the first record stands in. This is the one guess in the replay; only the export feels it.
    """
    export_records(records, order, _ARGUMENTS)
    for place in range(place_after(records, records.blocks.end), len(records.first_at)):
        export_records(records, order, place)
    export_records(records, order, _UNDEFINED)


@kernel
def export_records(records: Records, order: Order, place: int) -> None:
    batch = records.reach.batch
    row = records.first_at[place]
    while row != NONE:
        record = batch.records[records.placed[row].record]
        add_location(order, batch, record.scope, record.inlined_at)
        add_root(order, batch, record.variable)
        row = records.placed[row].next


@inlined
def _loss_of(records: Records, record: DebugRecord) -> int:
    """Why a record cannot be kept wherever it stands, as a `Lost`; or NONE."""
    batch = records.reach.batch
    if record.kind == DebugRecordKind.LABEL:
        return NONE
    if record.kind == DebugRecordKind.ASSIGN:
        return Lost.ASSIGNMENT
    if kind_of(batch, record.value_metadata) == Kind.ARG_LIST:
        return Lost.ARGUMENT_LIST
    definition = _definition(batch, record)
    if record.value == NONE or (
        definition != NONE and not is_live(records.blocks, batch, definition)
    ):
        return Lost.NO_VALUE
    return Lost.DECLARE_VALUE if record.kind == DebugRecordKind.DECLARE_VALUE else NONE


@inlined
def _definition(batch: Batch, record: DebugRecord) -> int:
    """The instruction whose value a record describes, or NONE."""
    if record.value == NONE or batch.values[record.value].kind != ValueKind.INSTRUCTION:
        return NONE
    return batch.values[record.value].payload


@inlined
def _place_of(records: Records, record: DebugRecord) -> int:
    """As `setDebugIntrinsicBuilderInsertionPoint`."""
    batch, blocks = records.reach.batch, records.blocks
    after = _definition(batch, record)
    if not is_live(blocks, batch, after):
        return _place_in_entry(records, record.value)
    opcode, flow = batch.instructions[after].opcode, batch.control_flow
    if opcode == Opcode.PHI:
        after = max(after, _top_of(records, block_of(blocks, batch, after)))
        if batch.instructions[after].opcode != Opcode.PHI:
            _blame(records, Problem.DISPLACED_LANDING_PAD, record)
    elif opcode == Opcode.INVOKE:
        block = block_of(blocks, batch, after)
        if flow.offsets[block] < flow.offsets[block + 1]:
            after = batch.blocks[flow.targets[flow.offsets[block]]].instructions_end - 1
    return place_after(records, after) if is_live(blocks, batch, after) else _UNDEFINED


@inlined
def _top_of(records: Records, index: int) -> int:
    """A block's last phi, or its landing pad."""
    batch, block = records.reach.batch, records.reach.batch.blocks[index]
    first = block.instructions_begin - records.blocks.begin
    top = max(records.tops[first], block.instructions_begin - 1)
    while top + 1 < block.instructions_end and batch.instructions[top + 1].opcode in _AT_THE_TOP:
        top += 1
    records.tops[first] = top
    return top


@inlined
def _place_in_entry(records: Records, row: int) -> int:
    if row == NONE or records.reach.batch.values[row].kind == ValueKind.UNDEFINED:
        return _UNDEFINED
    value = records.reach.batch.values[row]
    if value.kind == ValueKind.ARGUMENT:
        return _ARGUMENTS
    key = mix(mix(value.type << 8, value.kind), value.payload)
    place = map_setdefault(records.constants, key, len(records.first_at))
    if place == len(records.first_at):
        records.first_at.append(NONE)
    return place


@kernel
def _keep(records: Records, record: int, place: int) -> None:
    placed = records.placed.push()
    placed.record = record
    placed.next = records.first_at[place]
    records.first_at[place] = len(records.placed) - 1
    records.variables.append(records.reach.batch.records[record].variable)


@kernel
def _blame(records: Records, problem: int, record: DebugRecord) -> None:
    reach, function = records.reach, records.blocks.function
    if reach.rules.applies[problem]:
        culprit = blame_code(reach.ledger, reach.batch, problem, function, record.instruction, NONE)
        culprit.node = record.variable

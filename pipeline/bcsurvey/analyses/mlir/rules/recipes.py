"""The tables in which kernels are given a profile. `book.py` fills them."""

import math
from enum import IntEnum, auto

from bcsurvey.bitcode.access import string_hash
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.layouts import LAYOUTS
from bcsurvey.kernels import I16, I32, I64, NONE, U8, Row, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import IntMap, hash_bytes, map_get, map_put

SLOTS = 8 * math.ceil(max(len(layout.operands) for layout in LAYOUTS) / 8)
"""The operands of a record that are looked at all at once: all that have a name, rounded up."""


class Action(IntEnum):
    """What a step does with an operand."""

    KEEP_NUMBER = 0  # The bits in `mask`.
    KEEP_FLAGS = auto()  # Unless MLIR does not know one of them; then none.
    LOSE_NUMBER = auto()  # The last for numbers. For the rest, `mask` is a set of kinds.
    KEEP_LEAF = auto()  # A string, constant or expression, which LLVM writes only once.
    KEEP_CONSTANT = auto()  # The integer that it holds. Anything else is lost.
    KEEP_PRESENCE = auto()
    LOSE_LINK = auto()
    FOLLOW = auto()
    FOLLOW_SOME = auto()
    FOLLOW_LIST = auto()


class Step(Row):
    """Work on an operand that depends on what it holds, so that its slot cannot do it."""

    mask: I64
    unreadable: I64  # The kinds that MLIR cannot parse back in this field.
    default: I64  # Of a number that is lost.
    number: I16  # Its row.
    position: U8
    repeats: bool  # For every later operand too.
    loss: I16
    field: U8
    action: U8
    on_null: U8  # OnNull
    export_round: U8  # The exporter takes a node's edges in rounds, from 0.


class Recipe(Row):
    """How to translate the records of one layout; see `profiles.Rule`."""

    needed: I64  # A set of positions.
    null_without: I64  # A set of positions.
    after_list: I64  # The positions that are ambiguous after the field `ambiguous_list`.
    numbers: I64  # The slots with a weight that hold numbers.
    texts: I64  # The slots with a weight that hold strings.
    always_due: I64  # A set of its steps.
    slots_begin: I32
    slot_count: I32
    steps_begin: I32  # At most 63.
    steps_end: I32
    null_loss: I16
    ambiguous_list: U8
    is_supported: bool
    is_recursive: bool
    is_always_distinct: bool
    has_identity: bool


class Use(IntEnum):
    """What a name means to the importer."""

    UNKNOWN = 0
    KEPT = auto()
    LOST_ATTACHMENT = auto()  # Its number is a `Lost`.
    LOOP_HINT = auto()  # Its number is unique among hints, and under 64.
    PROFILE = auto()
    BRANCH_WEIGHTS = auto()
    ENTRY_COUNT = auto()
    ALIAS_SCOPES = auto()
    ACCESS_GROUPS = auto()


class Fate(IntEnum):
    """What happens to an attribute, or to some in a list. These are bits."""

    LOST_FROM_FUNCTION = 1
    LOST_FROM_CALL = 2
    BREAKS_FUNCTION = 4  # It is lost, and an argument is then passed in another way.
    BREAKS_CALL = 8


class Word(Row):
    begin: I32  # In `text`.
    end: I32
    use: U8
    number: U8


class Rules(Struct):
    """See `profiles.Profile`. Threads share it, so kernels only read it."""

    recipes: Vector[Recipe]  # By layout.
    # `SLOTS` for each recipe, one for each operand. As columns, they suit vector instructions.
    defaults: Vector[I32]
    weights: Vector[I64]  # In the hash of what is kept; 0 unless it is kept just as it is.
    triggers: Vector[I64]  # The steps that are due unless it has its default.
    slot_losses: Vector[I16]  # What is lost unless it has its default; or `Lost.NOTHING`.
    lossy_slots: Vector[I32]  # Those that can lose something.
    steps: Vector[Step]
    words: Vector[Word]
    text: Vector[U8]
    applies: Vector[U8]  # By Problem: it is one of the profile's failures or changes.
    problem_losses: Vector[I16]  # By Problem; `Lost.NOTHING` unless it is a change.
    conventions: Vector[U8]  # By calling convention: it is kept.
    function_fates: Vector[U8]  # A set of Fate, by the kind of an attribute of a whole function.
    parameter_fates: Vector[U8]  # The same for one of a parameter or result.
    last_attribute: int
    named_kinds: int  # The kinds of global that must have a name.
    debug_kinds: int
    loss_count: int
    max_depth: int
    converts_records: bool
    keeps_assumptions: bool
    keeps_triple: bool
    keeps_one_expression: bool
    drops_members: bool
    is_lossless: bool


@inlined
def is_among(kinds: int, kind: int) -> bool:
    """Whether a Kind, or NONE, is in a set of them."""
    return kind != NONE and kinds >> kind & 1 != 0


@kernel
def index_words(rules: Rules, index: IntMap) -> None:
    for number in range(len(rules.words)):
        word = rules.words[number]
        map_put(index, hash_bytes(rules.text, word.begin, word.end), number)


@kernel
def meaning(rules: Rules, index: IntMap, batch: Batch, string: int) -> tuple[int, int]:
    """A name's Use and number."""
    found = map_get(index, string_hash(batch, string))
    if found == NONE:
        return Use.UNKNOWN, 0
    return rules.words[found].use, rules.words[found].number

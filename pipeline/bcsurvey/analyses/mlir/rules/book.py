"""A profile as tables for kernels, so that a new profile needs no new code."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import xxhash

from bcsurvey.analyses.mlir.rules.code import ABI_ATTRIBUTES, CodeRules
from bcsurvey.analyses.mlir.rules.losses import (
    ATTACHMENT_LOSSES,
    CHANGED_FIELDS,
    DEFAULTS,
    FIELD_EFFECTS,
    GENERAL_LOSSES,
    NOT_LOST,
    TELLING_FLAGS,
    WHOLE_NODE,
    Loss,
    Lost,
)
from bcsurvey.analyses.mlir.rules.problems import Effect, Problem
from bcsurvey.analyses.mlir.rules.profiles import (
    DEBUG_NODES,
    LOOP_HINTS,
    NODES,
    Follow,
    Profile,
    Rule,
)
from bcsurvey.analyses.mlir.rules.recipes import SLOTS, Action, Fate, Recipe, Rules, Step, Use, Word
from bcsurvey.bitcode.attribute_kinds import AttributeKind
from bcsurvey.bitcode.kinds import Field, GlobalKind, Kind
from bcsurvey.bitcode.layouts import LAYOUTS, Layout, Role
from bcsurvey.kernels import I16, I32, I64, NONE, U8, Row, Vector
from bcsurvey.kernels.memory import MAX_ELEMENTS
from bcsurvey.schema import LABEL

R = TypeVar("R", bound=Row)


@functools.cache
def _kind_mask(kinds: frozenset[Kind]) -> int:
    return _bits(kinds)


def _bits(places: Iterable[int]) -> int:
    return sum(1 << place for place in places)


_ANY_KIND = _bits(Kind)
_LEAVES = _bits((Kind.STRING, Kind.VALUE))
_ALL_BITS = -1
_NOT_DISTINCT = ~1  # The mask for operand 0.
_TEXTS = {Field.NAME, Field.LINKAGE_NAME, Field.FILENAME, Field.DIRECTORY}
_LISTS = {  # An empty one is no loss.
    *(Field.ANNOTATIONS, Field.ENUMS, Field.IMPORTS, Field.MACROS, Field.OPERANDS),
    *(Field.RETAINED_NODES, Field.RETAINED_TYPES, Field.TEMPLATE_PARAMS, Field.THROWN_TYPES),
}


class _Operand(NamedTuple):
    kind: Kind
    field: Field
    position: int
    is_reference: bool


class _Task(NamedTuple):
    """Something to do with an operand. It becomes a `Step`, unless the operand's slot can do it."""

    operand: _Operand
    action: Action
    mask: int
    loss: int
    default: int = 0
    unreadable: int = 0
    on_null: int = 0
    export_round: int = 0

    @property
    def is_unconditional(self) -> bool:
        is_whole = self.mask in (_ALL_BITS, _ANY_KIND) and self.default == 0
        return is_whole and self.operand.field not in _LISTS


class RuleBook:
    """The tables of a profile, and what the loss numbers in them stand for."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self._losses = {GENERAL_LOSSES[lost]: int(lost) for lost in Lost}
        self._steps: list[dict[str, int]] = []
        self._slots = np.zeros((4, (1 + len(LAYOUTS)) * SLOTS), np.int64)
        self._slot_count = SLOTS  # The first are those of the kinds that have no rule.
        recipes = [self._recipe(layout, profile.rules.get(layout.kind)) for layout in LAYOUTS]
        defaults, weights, triggers, slot_losses = self._slots[:, : self._slot_count]
        words, text = _words(profile)
        problem_losses = np.zeros(len(Problem))
        for problem, (kind, field) in CHANGED_FIELDS.items():
            problem_losses[problem] = self._number(Loss(Effect.CHANGED_BEHAVIOUR, kind, field))
        self.rules = Rules(
            recipes=_vector(Recipe, recipes),
            defaults=Vector.of(I32, defaults),
            weights=Vector.of(I64, weights),
            triggers=Vector.of(I64, triggers),
            slot_losses=Vector.of(I16, slot_losses),
            lossy_slots=Vector.of(I32, np.flatnonzero(slot_losses)),
            steps=_vector(Step, self._steps),
            words=_vector(Word, words),
            text=Vector.of(U8, np.frombuffer(text, np.uint8)),
            applies=_set_of([*profile.failures, *profile.changes], len(Problem)),
            problem_losses=Vector.of(I16, problem_losses),
            **_code_rules(profile.code),
            debug_kinds=_kind_mask(DEBUG_NODES),
            loss_count=len(self._losses),
            max_depth=profile.max_depth or MAX_ELEMENTS,
            converts_records=profile.converts_records,
            keeps_one_expression=profile.keeps_one_expression,
            drops_members=profile.drops_members,
            is_lossless=profile.is_lossless,
        )
        effects, kinds, fields = zip(*self._losses, strict=True)
        self.effects = np.array(effects)
        self.kinds = pa.array(kinds).dictionary_encode().cast(LABEL)
        self.fields = pa.array(fields)

    def _loss(self, effect: Effect, kind: Kind, field: str) -> int:
        return self._number(Loss(effect, kind.llvm_name, field))

    def _number(self, loss: Loss) -> int:
        return self._losses.setdefault(loss, len(self._losses))

    def _field_loss(self, operand: _Operand) -> int:
        effect = FIELD_EFFECTS.get((operand.kind, operand.field), Effect.COSMETIC)
        return self._loss(effect, operand.kind, operand.field.llvm_name)

    def _recipe(self, layout: Layout, rule: Rule | None) -> dict[str, int]:
        null_loss = self._loss(Effect.MISSING_VARIABLES, layout.kind, WHOLE_NODE)
        if rule is None:
            return {"null_loss": null_loss}
        operands = {
            field.llvm_name: _Operand(layout.kind, field, position, role >= Role.REFERENCE)
            for position, (field, role) in enumerate(layout.operands)
            if field is not None
        }
        ambiguous_list, followers = rule.ambiguous or (0, "")
        # An old subrange has its count as a number, which cannot be missing.
        extents = _named(rule.null_without, operands)
        can_lack_extent = all(extent.is_reference for extent in extents)
        return {
            **self._add_tasks(layout, self._tasks(rule, operands)),
            "needed": _positions(_named(rule.needs, operands)),
            "null_without": _positions(extents) if can_lack_extent else 0,
            "after_list": _positions(_named(followers, operands)),
            "ambiguous_list": ambiguous_list,
            "null_loss": null_loss,
            "is_supported": True,
            "is_recursive": rule.is_recursive,
            "is_always_distinct": rule.is_always_distinct,
            "has_identity": rule.has_identity,
        }

    def _add_tasks(self, layout: Layout, tasks: Iterable[_Task]) -> dict[str, int]:
        """Adds a layout's slots and steps, and gives the fields of its recipe that go with them."""
        slots_begin, steps_begin = self._slot_count, len(self._steps)
        self._slot_count += SLOTS
        defaults, weights, triggers, losses = self._slots[:, slots_begin : self._slot_count]
        for position, (_, role) in enumerate(layout.operands):
            defaults[position] = NONE if role >= Role.REFERENCE else 0
        kept, always_due = [], 0
        for task in tasks:
            _, field, position, _ = task.operand
            if task.is_unconditional and task.action in (Action.KEEP_NUMBER, Action.KEEP_LEAF):
                weights[position] = xxhash.xxh3_64_intdigest(field.name.encode()) >> 1 | 1
                kept.append(task.operand)
            elif task.is_unconditional and task.action in (Action.LOSE_NUMBER, Action.LOSE_LINK):
                losses[position] = task.loss
            else:
                number, repeats = len(self._steps), field is Field.OPERANDS
                triggers[position] |= 1 << number - steps_begin
                always_due |= repeats << number - steps_begin
                place = {"number": number, "field": field, "position": position, "repeats": repeats}
                self._steps.append(task._asdict() | place)
        return {
            "numbers": _positions(each for each in kept if not each.is_reference),
            "texts": _positions(each for each in kept if each.is_reference),
            "always_due": always_due,
            "slots_begin": slots_begin,
            "slot_count": len(layout.operands),
            "steps_begin": steps_begin,
            "steps_end": len(self._steps),
        }

    def _tasks(self, rule: Rule, operands: Mapping[str, _Operand]) -> Iterator[_Task]:
        """The edges in order, then what is kept, and then the rest, which is lost."""
        handled: dict[_Operand, int] = dict.fromkeys(operands.values(), 0)  # Kinds of operand.
        for follow in rule.follows:
            operand = operands.get(follow.field.llvm_name)
            if operand is not None and operand.is_reference:
                handled[operand] |= _kind_mask(follow.kinds) if follow.is_choosy else _ANY_KIND
                yield self._following(operand, follow, rule.exported_last)
        for operand in _named(rule.keeps, operands):
            action, mask = self._keeping(operand)
            handled[operand] |= _ANY_KIND if action is Action.KEEP_CONSTANT else mask
            yield _Task(operand, action, mask, self._field_loss(operand))
        for operand, kinds in handled.items():
            if self.profile.is_lossless or (operand.kind, operand.field) in NOT_LOST:
                continue
            if operand.is_reference and kinds != _ANY_KIND:
                yield _Task(
                    operand, Action.LOSE_LINK, _ANY_KIND & ~kinds, self._field_loss(operand)
                )
            elif not kinds and operand.field is not Field.BITS:
                yield from self._losing_number(operand)

    def _following(self, operand: _Operand, follow: Follow, late: Sequence[Field]) -> _Task:
        single = Action.FOLLOW_SOME if follow.is_choosy else Action.FOLLOW
        is_scope = follow.field is Field.SCOPE
        return _Task(
            operand,
            Action.FOLLOW_LIST if follow.is_list else single,
            _kind_mask(follow.kinds),
            self._field_loss(operand),
            unreadable=_kind_mask(NODES - self.profile.scopes) if is_scope else 0,
            on_null=follow.on_null,
            export_round=late.index(follow.field) + 1 if follow.field in late else 0,
        )

    def _keeping(self, operand: _Operand) -> tuple[Action, int]:
        """How a field is kept, and which bits of a number or which kinds of operand are."""
        field, is_lossless = operand.field, self.profile.is_lossless
        if not operand.is_reference:
            has_flags = field is Field.FLAGS and not is_lossless
            action = Action.KEEP_FLAGS if has_flags else Action.KEEP_NUMBER
            return action, _NOT_DISTINCT if field is Field.BITS else _ALL_BITS
        if is_lossless:
            return Action.KEEP_LEAF, _LEAVES
        if field in (Field.SIZE, Field.OFFSET):
            return Action.KEEP_CONSTANT, 1 << Kind.VALUE
        if (operand.kind, field) == (Kind.GLOBAL_VARIABLE, Field.LINKAGE_NAME):
            return Action.KEEP_PRESENCE, _ANY_KIND  # The importer puts the name in its place.
        if field in _TEXTS:
            return Action.KEEP_LEAF, _ANY_KIND  # Only a string can be there.
        return Action.KEEP_LEAF, _LEAVES | 1 << Kind.EXPRESSION

    def _losing_number(self, operand: _Operand) -> Iterator[_Task]:
        rest, loss = _ALL_BITS, self._field_loss(operand)
        if (operand.kind, operand.field) == (Kind.DERIVED_TYPE, Field.FLAGS):
            for flag, name in TELLING_FLAGS.items():
                telling = self._loss(Effect.WRONG_VALUES, operand.kind, name)
                yield _Task(operand, Action.LOSE_NUMBER, flag, telling)
                rest &= ~flag
        yield _Task(operand, Action.LOSE_NUMBER, rest, loss, DEFAULTS.get(operand.field, 0))


def _code_rules(code: CodeRules) -> dict[str, Any]:
    is_lost = ~_attributes(code.parameter_attributes)
    is_lost_from_call = is_lost | (not code.keeps_argument_attributes)
    is_abi = _attributes(ABI_ATTRIBUTES)
    parameter_fates = is_lost * np.where(is_abi, Fate.BREAKS_FUNCTION, Fate.LOST_FROM_FUNCTION)
    parameter_fates |= is_lost_from_call * (Fate.LOST_FROM_CALL | is_abi * Fate.BREAKS_CALL)
    return {
        "conventions": _set_of(code.conventions, max(code.conventions) + 1),
        "function_fates": Vector.of(U8, ~_attributes(code.call_attributes) * Fate.LOST_FROM_CALL),
        "parameter_fates": Vector.of(U8, parameter_fates),
        "last_attribute": AttributeKind[code.last_attribute.upper()],
        "named_kinds": _bits(GlobalKind[name.upper()] for name in code.needs_names.split()),
        "keeps_assumptions": code.keeps_assumptions,
        "keeps_triple": code.keeps_triple,
    }


def _attributes(names: str) -> npt.NDArray[np.bool_]:
    return np.isin(np.arange(256), [AttributeKind[name.upper()] for name in names.split()])


def _set_of(members: Iterable[int], size: int) -> Vector[U8]:
    return Vector.of(U8, np.isin(np.arange(size), list(members)))


def _words(profile: Profile) -> tuple[list[dict[str, int]], bytes]:
    meanings = {
        **{name: (Use.LOST_ATTACHMENT, lost) for name, lost in ATTACHMENT_LOSSES.items()},
        **dict.fromkeys(profile.attachments | profile.named_metadata, (Use.KEPT, 0)),
        **{hint: (Use.LOOP_HINT, number) for number, hint in enumerate(LOOP_HINTS)},
        "branch_weights": (Use.BRANCH_WEIGHTS, 0),
        "function_entry_count": (Use.ENTRY_COUNT, 0),
        "prof": (Use.PROFILE, 0),
        **dict.fromkeys(("alias.scope", "noalias"), (Use.ALIAS_SCOPES, 0)),
        "llvm.access.group": (Use.ACCESS_GROUPS, 0),
    }
    words, text = [], b""
    for name, (use, number) in meanings.items():
        begin, text = len(text), text + name.encode()
        words.append({"begin": begin, "end": len(text), "use": use, "number": number})
    return words, text


def _named(names: str, operands: Mapping[str, _Operand]) -> list[_Operand]:
    return [operands[name] for name in names.split() if name in operands]


def _positions(operands: Iterable[_Operand]) -> int:
    return _bits(operand.position for operand in operands)


def _vector(row: type[R], rows: Sequence[Mapping[str, int]]) -> Vector[R]:
    """Fields that are not given are zero."""
    values = [tuple(each.get(name, 0) for name in row.annotations) for each in rows]
    return Vector.of(row, np.array(values, np.dtype(row.c_struct)))


@functools.cache
def rule_book(profile: Profile) -> RuleBook:
    return RuleBook(profile)

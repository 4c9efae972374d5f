"""A profile as tables for kernels, so that a new profile needs no new code."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import xxhash

from bcsurvey.analyses.mlir.losses import (
    ATTACHMENT_LOSSES,
    DEFAULTS,
    FIELD_EFFECTS,
    GENERAL_LOSSES,
    NOT_LOST,
    TELLING_FLAGS,
    WHOLE_NODE,
    Loss,
    Lost,
)
from bcsurvey.analyses.mlir.profiles import DEBUG_NODES, LOOP_HINTS, NODES, Profile, Rule
from bcsurvey.analyses.mlir.recipes import Action, Recipe, Rules, Use
from bcsurvey.analyses.mlir.spec import Effect
from bcsurvey.bitcode.kinds import Field, Kind
from bcsurvey.bitcode.layouts import LAYOUTS, Layout, Role
from bcsurvey.kernels import NONE
from bcsurvey.kernels.memory import MAX_ELEMENTS
from bcsurvey.schema import LABEL

_LEAVES = {Kind.STRING, Kind.VALUE}
_TEXTS = {Field.NAME, Field.LINKAGE_NAME, Field.FILENAME, Field.DIRECTORY}
_LISTS = {  # An empty one is no loss.
    *(Field.ANNOTATIONS, Field.ENUMS, Field.IMPORTS, Field.MACROS, Field.OPERANDS),
    *(Field.RETAINED_NODES, Field.RETAINED_TYPES, Field.TEMPLATE_PARAMS, Field.THROWN_TYPES),
}
_ANY_KIND = sum(1 << kind for kind in Kind)
_NOT_DISTINCT = ~1  # The mask for operand 0.


class _Operand(NamedTuple):
    kind: Kind
    field: Field
    position: int
    is_reference: bool


_Operands = dict[Field, _Operand]
_Step = tuple[_Operand, dict[str, Any]]


def kind_mask(kinds: Iterable[Kind]) -> int:
    return sum(1 << kind for kind in kinds)


class RuleBook:
    """The tables of a profile, and what the loss numbers in them stand for."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.rules = Rules(
            debug_kinds=kind_mask(DEBUG_NODES),
            unreadable_scopes=kind_mask(NODES - profile.scopes) * (not profile.is_lossless),
            max_depth=profile.max_depth or MAX_ELEMENTS,
            converts_records=profile.converts_records,
            displaces_landing_pads=profile.displaces_landing_pads,
            needs_root_names=profile.needs_root_names,
            keeps_one_expression=profile.keeps_one_expression,
            drops_members=profile.drops_members,
            is_lossless=profile.is_lossless,
        )
        self._numbers = {GENERAL_LOSSES[lost]: int(lost) for lost in Lost}
        for layout in LAYOUTS:
            self._add_recipe(layout, profile.rules.get(layout.kind))
        self._add_words()
        self.rules.loss_count = len(self._numbers)
        effects, kinds, fields = zip(*self._numbers, strict=True)
        self.effects = np.array(effects)
        self.kinds = pa.array(kinds).dictionary_encode().cast(LABEL)
        self.fields = pa.array(fields)

    def _number(self, effect: Effect, kind: Kind, field: str) -> int:
        return self._numbers.setdefault(Loss(effect, kind.llvm_name, field), len(self._numbers))

    def _field_loss(self, kind: Kind, field: Field) -> int:
        effect = FIELD_EFFECTS.get((kind, field), Effect.COSMETIC)
        return self._number(effect, kind, field.llvm_name)

    def _add_recipe(self, layout: Layout, rule: Rule | None) -> None:
        recipe = self.rules.recipes.push()
        recipe.null_loss = self._number(Effect.MISSING_VARIABLES, layout.kind, WHOLE_NODE)
        recipe.steps_begin = recipe.steps_end = len(self.rules.steps)
        if rule is None:
            return
        operands = {
            field: _Operand(layout.kind, field, position, role >= Role.REFERENCE)
            for position, (field, role) in enumerate(layout.operands)
            if field is not None
        }
        recipe.slots_begin = len(self.rules.slots)
        for _, role in layout.operands:
            self.rules.slots.push().default = NONE if role >= Role.REFERENCE else 0
        recipe.slots_end = len(self.rules.slots)
        for operand, settings in self._steps(rule, operands):
            if not self._fits_slot(recipe, operand, settings):
                self._add_step(operand, settings)
        recipe.steps_end = len(self.rules.steps)
        recipe.is_supported = True
        recipe.is_recursive = rule.is_recursive
        recipe.is_always_distinct = rule.is_always_distinct
        recipe.has_identity = rule.has_identity
        recipe.last_round = len(rule.exported_last)
        recipe.needed = _positions(rule.needs, operands)
        if rule.ambiguous:
            recipe.ambiguous_list, followers = rule.ambiguous
            recipe.after_list = _positions(followers, operands)
        # An old subrange has its count as a number, which cannot be missing.
        if all(each.is_reference for each in _named(rule.null_without, operands)):
            recipe.null_without = _positions(rule.null_without, operands)

    def _steps(self, rule: Rule, operands: _Operands) -> Iterator[_Step]:
        """What to do with each operand: the edges in order, then what is kept and what is lost."""
        handled: dict[Field, set[Kind]] = {field: set() for field in operands}
        for follow in rule.follows:
            operand = operands.get(follow.field)
            if operand is None or not operand.is_reference:
                continue
            handled[follow.field] |= follow.kinds if follow.is_choosy else set(Kind)
            single = Action.FOLLOW_SOME if follow.is_choosy else Action.FOLLOW
            late = rule.exported_last
            settings = {
                "action": Action.FOLLOW_LIST if follow.is_list else single,
                "mask": kind_mask(follow.kinds),
                "on_null": follow.on_null,
                "export_round": late.index(follow.field) + 1 if follow.field in late else 0,
                "loss": self._field_loss(operand.kind, follow.field),
            }
            yield operand, settings
        for operand in _named(rule.keeps, operands):
            action, kinds = self._keeping(operand)
            handled[operand.field] |= set(Kind) if action is Action.KEEP_CONSTANT else kinds
            numbers = _NOT_DISTINCT if operand.field is Field.BITS else -1
            mask = kind_mask(kinds) if operand.is_reference else numbers
            loss = self._field_loss(operand.kind, operand.field)
            yield operand, {"action": action, "mask": mask, "loss": loss}
        for field, operand in operands.items():
            if not self.profile.is_lossless and (operand.kind, field) not in NOT_LOST:
                yield from self._losing(operand, handled[field])

    def _keeping(self, operand: _Operand) -> tuple[Action, set[Kind]]:
        """How a field is kept, and which kinds of operand are."""
        plain = Action.KEEP_LEAF if operand.is_reference else Action.KEEP_NUMBER
        if self.profile.is_lossless:
            return plain, _LEAVES
        if operand.field is Field.FLAGS:
            return Action.KEEP_FLAGS, _LEAVES
        if operand.field in (Field.SIZE, Field.OFFSET) and operand.is_reference:
            return Action.KEEP_CONSTANT, {Kind.VALUE}
        if (operand.kind, operand.field) == (Kind.GLOBAL_VARIABLE, Field.LINKAGE_NAME):
            return Action.KEEP_PRESENCE, set(Kind)  # The importer puts the name in its place.
        if operand.field in _TEXTS:
            return plain, set(Kind)  # Nothing else can be there, so no step need look for a loss.
        return plain, _LEAVES | {Kind.EXPRESSION}

    def _losing(self, operand: _Operand, handled: set[Kind]) -> Iterator[_Step]:
        loss = self._field_loss(operand.kind, operand.field)
        if operand.is_reference:
            if lost := set(Kind) - handled:
                yield operand, {"action": Action.LOSE_LINK, "mask": kind_mask(lost), "loss": loss}
        elif not handled and operand.field is not Field.BITS:
            rest = -1
            if (operand.kind, operand.field) == (Kind.DERIVED_TYPE, Field.FLAGS):
                for flag, name in TELLING_FLAGS.items():
                    telling = self._number(Effect.WRONG_VALUES, operand.kind, name)
                    yield operand, {"action": Action.LOSE_NUMBER, "mask": flag, "loss": telling}
                    rest &= ~flag
            default = DEFAULTS.get(operand.field, 0)
            settings = {"mask": rest, "loss": loss, "default": default}
            yield operand, {"action": Action.LOSE_NUMBER, **settings}

    def _fits_slot(self, recipe: Recipe, operand: _Operand, settings: dict[str, Any]) -> bool:
        """Does a step's work in the operand's slot, if it is the same whatever that holds."""
        slot = self.rules.slots[recipe.slots_begin + operand.position]
        is_whole = settings["mask"] in (-1, _ANY_KIND) and not settings.get("default")
        if not is_whole or operand.field in _LISTS:
            return False
        if settings["action"] in (Action.KEEP_NUMBER, Action.KEEP_LEAF):
            slot.weight = xxhash.xxh3_64_intdigest(operand.field.name.encode()) >> 1 | 1
            if operand.is_reference:
                recipe.texts |= 1 << operand.position
            else:
                recipe.numbers |= 1 << operand.position
            return True
        is_lost = settings["action"] in (Action.LOSE_NUMBER, Action.LOSE_LINK)
        slot.loss = settings["loss"] if is_lost else Lost.NOTHING
        return is_lost

    def _add_step(self, operand: _Operand, settings: dict[str, Any]) -> None:
        step = self.rules.steps.push()
        step.field = operand.field
        step.position = operand.position
        step.repeats = operand.field is Field.OPERANDS
        for name, value in settings.items():
            setattr(step, name, value)

    def _add_words(self) -> None:
        profile = self.profile
        words = {
            **{name: (Use.LOST_ATTACHMENT, lost) for name, lost in ATTACHMENT_LOSSES.items()},
            **dict.fromkeys(profile.attachments | profile.named_metadata, (Use.KEPT, 0)),
            **{hint: (Use.LOOP_HINT, number) for number, hint in enumerate(LOOP_HINTS)},
            "branch_weights": (Use.BRANCH_WEIGHTS, 0),
            "function_entry_count": (Use.ENTRY_COUNT, 0),
            "prof": (Use.PROFILE, 0),
            "Debug Info Version": (Use.VERSION_FLAG, 0),
        }
        for name, (use, number) in words.items():
            word = self.rules.words.push()
            word.begin, word.use, word.number = len(self.rules.text), use, number
            for byte in name.encode():
                self.rules.text.append(byte)
            word.end = len(self.rules.text)


def _named(names: str, operands: _Operands) -> list[_Operand]:
    return [operand for field, operand in operands.items() if field.llvm_name in names.split()]


def _positions(names: str, operands: _Operands) -> int:
    return sum(1 << operand.position for operand in _named(names, operands))


@functools.cache
def rule_book(profile: Profile) -> RuleBook:
    return RuleBook(profile)

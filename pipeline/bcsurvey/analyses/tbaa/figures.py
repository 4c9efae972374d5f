"""Counts each module's accesses, tags and types, and what converting them would take."""

from bcsurvey.analyses.tbaa.conversions import Conversion, add_conversion
from bcsurvey.analyses.tbaa.pairs import Pairs, count_separated_pairs
from bcsurvey.bitcode.batch import Batch, Module
from bcsurvey.kernels import I64, NONE, Row, Struct, Vector, entry, kernel
from bcsurvey.models.tbaa.alias import Aliasing
from bcsurvey.models.tbaa.attachments import is_access
from bcsurvey.models.tbaa.formats import Format
from bcsurvey.models.tbaa.model import Model, Summary, TypeClass
from bcsurvey.models.tbaa.sizes.names import CHAR, has_prefix


class Counts(Row):
    """Of one module, as the table `tbaa` explains them."""

    accesses: I64
    tagged_accesses: I64
    char_accesses: I64
    scalar_accesses: I64
    path_accesses: I64
    roots: I64
    depth: I64
    immutable_tags: I64
    pairs: I64
    separated_pairs: I64
    is_over_budget: bool


class Figures(Struct):
    counts: Vector[Counts]  # By module.
    conversions: Vector[Conversion]


def figures_of(model: Model) -> Figures:
    figures = Figures()
    _count(figures, model, Pairs(aliasing=Aliasing(model=model)))
    return figures


@entry
def _count(figures: Figures, model: Model, pairs: Pairs) -> None:
    for module in range(len(model.summaries)):
        summary, counts = model.summaries[module], figures.counts.push()
        _count_accesses(model.batch, model.batch.modules[module], counts)
        _count_tags(model, summary, counts)
        for index in range(summary.types_begin, summary.types_end):
            counts.roots += int(model.types[index].kind == TypeClass.ROOT)
            counts.depth = max(counts.depth, model.types[index].depth)
        if summary.invalid_tags == 0:
            count_separated_pairs(pairs, summary)
            counts.separated_pairs, counts.is_over_budget = pairs.separated, pairs.is_over_budget
        for to in range(Format.STRUCT_PATH, Format.SIZE_AWARE + 1):
            add_conversion(figures.conversions, model, module, to)


@kernel
def _count_accesses(batch: Batch, module: Module, counts: Counts) -> None:
    for index in range(module.globals_begin, module.globals_end):
        function, accesses = batch.globals[index], 0
        for instruction in range(function.instructions_begin, function.instructions_end):
            accesses += int(is_access(batch.instructions[instruction].opcode))
        counts.accesses += accesses
        counts.pairs += accesses * (accesses - 1) // 2


@kernel
def _count_tags(model: Model, summary: Summary, counts: Counts) -> None:
    for index in range(summary.tags_begin, summary.tags_end):
        tag = model.tags[index]
        counts.immutable_tags += int(tag.is_immutable)
        counts.tagged_accesses += tag.accesses
        if tag.base != tag.access:
            counts.path_accesses += tag.accesses
        elif tag.access != NONE and has_prefix(model.batch, model.types[tag.access].name, CHAR):
            counts.char_accesses += tag.accesses
        else:
            counts.scalar_accesses += tag.accesses

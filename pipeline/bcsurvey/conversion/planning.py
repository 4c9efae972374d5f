"""The first pass of a conversion: reads every input, and decides everything before any writing."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pyarrow as pa

from bcsurvey.analyses.census import spec as census
from bcsurvey.analyses.programs.targets import target_of
from bcsurvey.analyses.survey import Surveyor, chunks, module_id
from bcsurvey.analyses.tbaa_conflicts import spec as tbaa
from bcsurvey.analyses.tbaa_conflicts.separation import separate
from bcsurvey.bitcode.strings import string_text
from bcsurvey.config import Config
from bcsurvey.conversion.destinations import check_destinations, relative_path
from bcsurvey.conversion.modules import ModuleReader, RefusedError, digest_of
from bcsurvey.conversion.trees import Key, Node, Tree, nodes_of
from bcsurvey.errors import SurveyError
from bcsurvey.models.tbaa.formats import Format
from bcsurvey.sources.corpus import read_inputs
from bcsurvey.sources.inputs import Input
from bcsurvey.sources.items import Item, ModuleBytes

_CONFLICT_TABLES = (census.MODULES, *tbaa.ANALYSIS.tables)


class Job(NamedTuple):
    digest: int
    size: int
    trees: dict[Format, Tree]  # For each format to rewrite. With none, the module is copied.


@dataclass
class Plan:
    jobs: dict[str, Job] = field(default_factory=dict)  # By source,
    failures: dict[str, str] = field(default_factory=dict)  # and likewise the reasons.
    skipped: dict[str, str] = field(default_factory=dict)
    destinations: dict[str, Path] = field(default_factory=dict)  # Of refused modules too.


class _Types(NamedTuple):
    target: str
    formats: set[Format]
    nodes: dict[Key, Node]


def plan_conversion(inputs: Sequence[Input], output: Path, to: Format, config: Config) -> Plan:
    reading = _Reading(output, to, config)
    # One input at a time, so that a key is the path within that input.
    for items in chunks(item for each in inputs for item in read_inputs(each, config.limits)):
        reading.add(items)
    check_destinations(reading.plan.destinations, reading.sources)
    if reading.types:
        _grow_trees(reading.plan, reading.types, _conflicting_builds(reading.tables), to)
    return reading.plan


class _Reading:
    """What has been learnt from the inputs so far."""

    def __init__(self, output: Path, to: Format, config: Config) -> None:
        self._output, self._reader = output, ModuleReader(to)
        self._surveyor = Surveyor(config, graphs=False, analyses=(census.ANALYSIS, tbaa.ANALYSIS))
        self.plan = Plan()
        self.sources: set[str] = set()
        self.types: dict[str, _Types] = {}
        self.tables: dict[str, list[pa.Table]] = defaultdict(list)

    def add(self, items: list[Item]) -> None:
        self.sources.update(item.source for item in items)
        chunk = self._surveyor(items)
        for table in _CONFLICT_TABLES:
            self.tables[table.name].append(chunk.tables.get(table.name, table.schema.empty_table()))
        failures = chunk.tables[census.FAILURES.name].to_pydict()
        self.plan.failures.update(zip(failures["source"], failures["message"], strict=True))
        self.plan.skipped.update(chunk.skipped)
        unread = {*failures["source"], *(item.source for item in chunk.skipped)}
        for item in items:
            if isinstance(item, ModuleBytes) and item.source not in unread:
                try:
                    self._add_module(item)
                except RefusedError as refusal:
                    self.plan.failures[item.source] = str(refusal)

    def _add_module(self, item: ModuleBytes) -> None:
        destination = self._output / relative_path(item)
        if self.plan.destinations.setdefault(item.source, destination) != destination:
            raise SurveyError(f"{item.source} is in two of the inputs")
        if item.dropped_debug_info is not None:
            raise RefusedError(f"LLVM would drop its debug info: {item.dropped_debug_info}")
        module = self._reader.read(item.data, from_text=item.from_text)
        module.check()
        self.plan.jobs[item.source] = Job(digest_of(item.data), len(item.data), {})
        if module.rewritten:
            target = target_of(string_text(module.batch, module.batch.modules[0].triple))
            self.types[item.source] = _Types(target, module.rewritten, nodes_of(module))


def _conflicting_builds(parts: dict[str, list[pa.Table]]) -> dict[int, tuple[object, ...]]:
    """For each module that would miscompile with another input, how it was built."""
    tables = {name: _frame(each) for name, each in parts.items()}
    tables["modules"] = tables["modules"].unique("source")
    sides = separate(tables.__getitem__, assume_linked=True)
    return {module: (side,) for module, side, _ in sides.iter_rows()}


def _frame(parts: Iterable[pa.Table]) -> pl.LazyFrame:
    return pl.LazyFrame(pa.concat_tables(parts)).cast({pl.Categorical: pl.String})


def _grow_trees(
    plan: Plan, types: dict[str, _Types], builds: dict[int, tuple[object, ...]], to: Format
) -> None:
    """Modules share a tree unless their targets, formats or conflicting builds differ."""
    trees: dict[object, Tree] = {}
    for source, (target, formats, nodes) in types.items():
        for written_as in formats:
            label = (target, written_as == Format.SIZE_AWARE, builds.get(module_id(source)))
            tree = plan.jobs[source].trees[written_as] = trees.setdefault(label, Tree(to, label))
            tree.add(nodes)

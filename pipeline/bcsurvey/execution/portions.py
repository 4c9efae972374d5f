"""Divides a large corpus, so that its corpus-wide steps can run on many workers.

No inferred link spans two packages. So a portion is some whole packages, and a step sees its rows
as if they were all that the run has.
"""

import functools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from bcsurvey.analyses.census.spec import MODULES
from bcsurvey.analyses.programs.settings import TbaaSettings
from bcsurvey.analyses.programs.spec import PROGRAMS
from bcsurvey.execution.job import Job
from bcsurvey.queries.connected import connected
from bcsurvey.queries.folds import Tables
from bcsurvey.store.layout import conclusion_name, part_path
from bcsurvey.store.manifest import Manifest
from bcsurvey.store.parts import part_sizes
from bcsurvey.store.run import Run

PORTION_WEIGHT = 4 << 30  # In bytes of bitcode.
_MODULE_WEIGHT = 16 << 10  # The steps take as much memory for any module as for so many bytes.

_Package = str | None


class Portion(NamedTuple):
    number: int = 0
    of: int = 1
    packages: tuple[_Package, ...] = ()  # Unless it is the whole.
    batches: frozenset[str] = frozenset()  # Those that have their modules.

    def tables(self, job: Job, manifest: Manifest) -> Tables:
        run = Run(job.storage, manifest)
        if self.of == 1:
            return functools.cache(run.table)
        own = {*self.batches, *(conclusion_name(name, self.number) for name in job.names)}

        def nearby(table: str) -> pl.LazyFrame:
            parts = sorted(own & part_sizes(job.storage, table).keys())
            files = [part_path(table, part) for part in parts]
            return job.storage.scan(files) if files else run.table(table).clear()

        packages = pl.LazyFrame({"package": self.packages}, {"package": pl.String})
        modules = nearby(MODULES.name).join(packages, "package", "semi", nulls_equal=True)
        ids = modules.select("module_id").collect().to_series()
        is_ours = pl.col("module_id").is_in(ids.implode())
        return functools.cache(lambda table: nearby(table).filter(is_ours))

    def renumbered(self, table: str, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Each portion counts its links from 0."""
        if self.of == 1 or table != PROGRAMS.name:
            return rows
        return rows.with_columns(pl.col("program_id").cast(pl.Int64) * self.of + self.number)


class _Holding(NamedTuple):
    """The modules that a batch has of a package."""

    package: _Package
    weight: int
    batch: str


def plan_portions(job: Job, manifest: Manifest) -> list[Portion]:
    """Neighbours in the input stay together, so that a portion reads few parts."""
    weight = manifest.bitcode_bytes + manifest.modules * _MODULE_WEIGHT
    if weight <= PORTION_WEIGHT or job.config.of(TbaaSettings).link_groups:  # They span anything.
        return [Portion()]
    portions: list[list[_Holding]] = []
    room = 0
    for holdings in _inseparable(job, Run(job.storage, manifest)):
        weight = sum(each.weight for each in holdings)
        if weight > room:
            portions.append([])
            room = PORTION_WEIGHT
        portions[-1] += holdings
        room -= weight
    return [
        Portion(
            number,
            len(portions),
            tuple(dict.fromkeys(each.package for each in holdings)),
            frozenset(each.batch for each in holdings),
        )
        for number, holdings in enumerate(portions)
    ]


def _inseparable(job: Job, run: Run) -> list[list[_Holding]]:
    """A link holds the counted one of identical modules, so packages that share one are joined."""
    holdings = list(_holdings(job))
    numbers = {name: n for n, name in enumerate(dict.fromkeys(each.package for each in holdings))}
    modules = run.table(MODULES.name)
    copies = modules.select("package", module_id="duplicate_of").drop_nulls("module_id").collect()
    counted = modules.filter(pl.col("module_id").is_in(copies["module_id"].implode()))
    pairs = copies.join(counted.select("module_id", other="package").collect(), on="module_id")
    edges = pairs.select("package", "other").unique().iter_rows()
    leaders = connected((numbers[one], numbers[other]) for one, other in edges)
    groups = defaultdict(list)
    for each in holdings:
        groups[leaders.get(numbers[each.package], numbers[each.package])].append(each)
    return list(groups.values())


def _holdings(job: Job) -> Iterator[_Holding]:
    weight = (pl.col("size_bytes") + _MODULE_WEIGHT).sum()
    for batch in part_sizes(job.storage, MODULES.name):
        modules = job.storage.scan([part_path(MODULES.name, batch)])
        sums = modules.group_by("package").agg(weight).sort("package").collect()
        yield from (_Holding(package, total, batch) for package, total in sums.iter_rows())

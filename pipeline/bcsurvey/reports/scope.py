"""The part of a run that a report covers, and the one way in which its rows are grouped."""

import copy
import functools
import shlex
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import polars as pl

from bcsurvey import __version__
from bcsurvey.config import ConfigSource, load_config
from bcsurvey.queries.columns import COUNTED_ID
from bcsurvey.queries.folds import Fold
from bcsurvey.queries.view import View
from bcsurvey.reports.blocks import Paragraph, Unit
from bcsurvey.reports.coverage import coverage
from bcsurvey.reports.dimensions import Condition, common_folder, dimension
from bcsurvey.reports.ranking import Ranking
from bcsurvey.settings.report import DIMENSIONS
from bcsurvey.sources.globs import matches
from bcsurvey.sources.inputs import Input
from bcsurvey.store.layout import rollup_table
from bcsurvey.store.run import Run, open_run
from bcsurvey.text.quantities import counted

_MOST_CHOICES = 20
_UNITS: dict[str, Unit] = {
    "module": "path",
    "folder": "path",
    "part": "path",
    "location": "path",
    "name": "name",
    "subject": "name",
}


class Scope(View):
    """A run under the options `by`, `where` and `hide_system`."""

    def __init__(
        self,
        run: Run | Input,
        config: ConfigSource = None,
        by: str | Sequence[str] = (),
        where: str | Sequence[str] = (),
        hide_system: bool = False,
    ) -> None:
        self.run = run if isinstance(run, Run) else open_run(run)
        self.config = self.run.config if config is None else load_config(config)
        self.by = list(dict.fromkeys([by] if isinstance(by, str) else by))
        self._where = [where] if isinstance(where, str) else where
        self._conditions = [Condition.parse(text) for text in self._where]
        self._hide_system = hide_system
        super().__init__(self.run.table, self.run.config, self.run.analyses, self.run.is_large)
        self._root = functools.cache(lambda: common_folder(self.stored("modules")))
        self._module_id: int | None = None
        self.dimensions(self.by)  # A bad name is an error even where no table would use it.

    def of_module(self, module_id: int) -> "Scope":
        scope = copy.copy(self)
        scope._module_id = module_id
        return scope

    @property
    def groups(self) -> list[str]:
        """What splits a table that is about groups of modules."""
        return self.by or ["group" if self.config.report.groups else "part"]

    @property
    def has_every_finding(self) -> bool:
        is_whole = self.run.manifest.complete and not self.run.manifest.failed_steps
        return is_whole and all(c.key in DIMENSIONS for c in self._conditions)

    def by_and(self, *names: str) -> list[str]:
        return list(dict.fromkeys([*self.by, *names]))

    def preamble(self) -> Iterator[Paragraph]:
        """What the report speaks for."""
        yield coverage(self.run, len(self.copies))
        if self._where:
            chosen = counted(self.count_modules(), "module")
            yield Paragraph(f"Only where {' and '.join(self._where)}: {chosen}.")
        if self._hide_system:
            yield Paragraph("Tables with a location leave out what is in system headers.")

    def count_modules(self) -> int:
        if not self._conditions:
            return self.run.manifest.modules - len(self.copies)
        return int(self.table("modules").select(pl.len()).collect().item())

    def choices(self) -> Iterator[Paragraph]:
        """The values that the conditions could have chosen."""
        for key in dict.fromkeys(c.key for c in self._conditions if c.key in DIMENSIONS):
            values = self.stored("modules").select(self.dimensions([key])).unique().sort(key)
            if found := values.head(_MOST_CHOICES).collect().to_series().to_list():
                yield Paragraph(f"Values of {key} include: {', '.join(found)}.")

    def command(self, verb: str, *arguments: str) -> str:
        return shlex.join(["bcsurvey", verb, self.run.path, *arguments])

    def dimensions(self, names: Sequence[str]) -> list[pl.Expr]:
        return [dimension(name, self.config.report, self._root) for name in names]

    def places(self) -> pl.LazyFrame:
        return self.stored("modules").filter(True, *self._chosen())

    def table(self, name: str) -> pl.LazyFrame:
        """The rows of a table that meet the conditions."""
        if self._module_id is not None:
            rows = self.stored(name).filter(module_id=self._module_id)
        elif name in ("failures", "skipped"):  # Of these inputs, only the path is known.
            known = self.stored(name).collect_schema()
            missing = ("key", "producer", "compiler", "language", "triple", "package")
            unknown = (pl.lit(None, pl.String).alias(each) for each in missing if each not in known)
            rows = self.stored(name).with_columns(unknown).filter(True, *self._chosen())
        elif not self._chosen():
            rows = super().table(name)
        elif name == "modules":
            rows = self._counted_places()
        else:
            rows = self.stored(name).join(self._counted_places(), on="module_id", how="semi")
        for condition in self._conditions:
            column = "subject" if (name, condition.key) == ("findings", "name") else condition.key
            if condition.key not in DIMENSIONS and column in rows.collect_schema():
                rows = rows.filter(condition.holds(pl.col(column)))
        return rows

    def _chosen(self) -> list[pl.Expr]:
        conditions = (each for each in self._conditions if each.key in DIMENSIONS)
        return [each.holds(*self.dimensions([each.key])) for each in conditions]

    def _counted_places(self) -> pl.LazyFrame:
        """A copy stands in for its module where the conditions leave that one out."""
        if self.copies.is_empty():
            return self.places()
        places = self.places().sort("duplicate_of", "source")
        return places.with_columns(module_id=COUNTED_ID).unique("module_id", keep="first")

    def with_dimensions(self, rows: pl.LazyFrame, names: Sequence[str]) -> pl.LazyFrame:
        if not names:
            return rows
        modules = self.stored("modules")
        if self._chosen():
            modules = pl.concat([self._counted_places(), self.places().drop_nulls("duplicate_of")])
        modules = modules.select("module_id", *self.dimensions(names))
        return rows.drop(names, strict=False).join(modules, on="module_id")

    def rollup(self, name: str) -> pl.LazyFrame | None:
        """A corpus-level table, if the run has it and this scope is the whole run."""
        is_whole = not self._conditions and self._module_id is None
        table = rollup_table(name)
        is_current = self.run.manifest.tool_version == __version__  # Others may count otherwise.
        is_there = table in self.run.manifest.tables
        return self.stored(table) if is_whole and is_current and is_there else None

    def fold(self, fold: Fold, by: Sequence[str] = ()) -> pl.LazyFrame:
        """The folded rows, split by some dimensions. A roll-up in the run saves the work."""
        stored = None if by else self.rollup(fold.name)
        if stored is not None and set(stored.collect_schema()) == fold.columns:
            return stored
        return self._folded(fold, fold.rows(self.table), by)

    def _folded(self, fold: Fold, rows: pl.LazyFrame, by: Sequence[str]) -> pl.LazyFrame:
        return fold.of(self.with_dimensions(rows, by), by, self.is_large)

    def listed(self, fold: Fold, by: Sequence[str] = ()) -> pl.LazyFrame:
        """The same as `fold`, less what is in system headers if that is to be hidden."""
        if not (self._hide_system and "location" in (*fold.keys, *fold.examples)):
            return self.fold(fold, by)
        is_own = ~matches(pl.col("file"), self.config.report.system_paths)
        return self._folded(fold, fold.rows(self.table).filter(is_own), by)

    def ranking(
        self,
        fold: Fold,
        title: str,
        order: Sequence[str | pl.Expr],
        by: Sequence[str] | None = None,
        then: Callable[[pl.LazyFrame], pl.LazyFrame] = lambda rows: rows,
        **layout: Any,
    ) -> Ranking:
        """A fold as a table of the report. `then` changes its rows; `layout` is for `Ranking`."""
        by = self.by if by is None else by
        rows = then(self.listed(fold, by))
        if "module" in by or self._module_id is not None:
            rows = rows.drop("modules", strict=False)
        columns = rows.collect_schema()
        order = [key for key in order if isinstance(key, pl.Expr) or key in columns]
        sums = ["modules", *fold.sums] if fold.is_disjoint else fold.sums
        layout = {
            "name": fold.name,
            "sums": [name for name in sums if name in columns],
            "maxima": [name for name in fold.maxima if name in columns],
            "nest": by if fold.keys else by[:-1],
            **layout,
            "units": _UNITS | layout.get("units", {}),
        }
        return Ranking(title=title, rows=rows, order=order, **layout)

"""A run's tables as totals see them, with identical modules counted once."""

import functools
from collections.abc import Collection
from typing import Any

import polars as pl

from bcsurvey.queries.folds import Fold, Tables
from bcsurvey.settings import Settings


class View:
    """`stored` gives the tables with a row for each place, and `config` is the scan's."""

    def __init__(
        self, stored: Tables, config: Settings, analyses: Collection[str], is_large: bool = True
    ) -> None:
        self.stored: Tables = functools.cache(stored)
        self.scan_config = config
        self.analyses = analyses
        self.is_large = is_large  # Its tables may not fit in memory.
        self.folded: dict[str, pl.LazyFrame] = {}  # By name, the folds that need not be done again.

    @property
    def has_every_finding(self) -> bool:
        """Whether the lack of a finding means that the modules do not have it."""
        return True

    @functools.cached_property
    def copies(self) -> pl.Series:
        """The ids of the modules that are not counted."""
        modules = self.stored("modules").drop_nulls("duplicate_of")
        return modules.select("module_id").collect().to_series()

    def table(self, name: str) -> pl.LazyFrame:
        rows = self.stored(name)
        if self.copies.is_empty() or "module_id" not in rows.collect_schema():
            return rows
        return rows.remove(pl.col("module_id").is_in(self.copies.implode()))

    def places(self) -> pl.LazyFrame:
        """The rows of `modules`, copies included."""
        return self.stored("modules")

    def fold(self, fold: Fold) -> pl.LazyFrame:
        if fold.name in self.folded:
            return self.folded[fold.name]
        return fold.of(fold.rows(self.table), spills=self.is_large)

    def totals(self, fold: Fold) -> list[dict[str, Any]]:
        """The rows of a fold that has few, in the order of their keys."""
        rows = self.fold(fold).collect()
        return (rows.sort(fold.keys) if fold.keys else rows).to_dicts()

"""Which headers, types and functions grew or shrank."""

import polars as pl

from bcsurvey.gate.matching import Pairing
from bcsurvey.gate.sides import Side
from bcsurvey.queries.summary import Growth
from bcsurvey.reports.blocks import Unit
from bcsurvey.reports.ranking import Ranking

_UNITS: dict[str, Unit] = {"name": "name", "file": "path"}


def growth_ranking(pairing: Pairing, growth: Growth) -> Ranking:
    """Each rebuilt module is set against its own earlier self, even if a stale copy remains."""
    rebuilt = pairing.pairs.filter("is_rebuilt")

    def sums(side: Side, modules: list[pl.Series], sign: int) -> pl.LazyFrame:
        ids = pl.concat(modules).alias("module_id").to_frame().lazy()
        rows = side.table(growth.table).join(ids, on="module_id")
        return rows.select(growth.key, change=sign * pl.col(growth.column))

    old = sums(pairing.old, [rebuilt["old_id"], pairing.removed], -1)
    both = pl.concat([old, sums(pairing.new, [rebuilt["new_id"], pairing.added], 1)])
    rows = both.group_by(growth.key).agg(pl.sum("change")).filter(pl.col("change") != 0)
    units: dict[str, Unit] = {**_UNITS, "change": "bytes"} if growth.column == "bytes" else _UNITS
    title = growth.title + ("" if "change" in units else f", in {growth.column}")
    order = [pl.col("change").abs()]
    return Ranking(growth.name, title, rows, order, ["change"], units=units, signed=["change"])

"""Which headers, types and functions grew or shrank."""

import polars as pl

from bcsurvey.gate.matching import Pairing
from bcsurvey.gate.sides import Side
from bcsurvey.queries.summary import Growth
from bcsurvey.reports.document import Unit
from bcsurvey.reports.ranking import Ranking

_UNITS: dict[str, Unit] = {"name": "name", "file": "path"}


def growth_ranking(pairing: Pairing, growth: Growth) -> Ranking:
    """Modules that are the same in both runs add nothing, so their rows are not grouped."""
    same = pairing.pairs.remove("is_rebuilt")

    def sums(side: Side, left_out: pl.Series, sign: int) -> pl.LazyFrame:
        rows = side.table(growth.table).remove(pl.col("module_id").is_in(left_out.implode()))
        return rows.select(growth.key, change=sign * pl.col(growth.column))

    old = sums(pairing.old, pl.concat([same["old_id"], pairing.unknown]), -1)
    both = pl.concat([old, sums(pairing.new, same["new_id"], 1)])
    rows = both.group_by(growth.key).agg(pl.sum("change")).filter(pl.col("change") != 0)
    units = _UNITS | ({"change": "bytes"} if growth.column == "bytes" else {})
    title = growth.title + ("" if "change" in units else f", in {growth.column}")
    order = [pl.col("change").abs()]
    return Ranking(growth.name, title, rows, order, ["change"], units=units, signed=["change"])

"""The `workload` table of one batch."""

from collections.abc import Iterator

from bcsurvey.analyses.context import Context
from bcsurvey.analyses.cost.spec import WORKLOAD
from bcsurvey.analyses.cost.workload import Tally, count_workloads
from bcsurvey.bitcode.keep import Keep
from bcsurvey.schema import Rows

KEEPS = Keep.INSTRUCTIONS


def analyse(context: Context) -> Iterator[Rows]:
    tally = Tally()
    count_workloads(context.batch, tally)
    counts = {name: tally.rows.array[name] for name in WORKLOAD.schema.names[1:]}
    yield WORKLOAD.rows(module_id=context.module_ids, **counts)

"""The `walks` table of one batch."""

from collections.abc import Iterator

import numpy as np

from bcsurvey.analyses.context import Context
from bcsurvey.analyses.walk.roots import Walks, count_visits
from bcsurvey.analyses.walk.spec import WALKS, WalkSettings
from bcsurvey.bitcode.keep import Keep
from bcsurvey.graph.walk import Walker
from bcsurvey.schema import Rows, labels

KEEPS = Keep.GRAPH | Keep.INSTRUCTIONS


_GRAPHS = ("types", "metadata")
_MODES = ("visit-once", "mutable-only")


def analyse(context: Context) -> Iterator[Rows]:
    batch, settings = context.batch, context.config.of(WalkSettings)
    for is_metadata, mutable_only in ((False, False), (False, True), (True, False)):
        graph = batch.metadata_graph if is_metadata else batch.type_graph
        walks = Walks(
            batch=batch,
            walker=Walker(graph=graph, mutable_only=mutable_only),
            is_metadata=is_metadata,
            budget=settings.budget,
            budget_per_node=settings.budget_per_node,
        )
        count_visits(walks)
        counts = walks.counts.array
        yield WALKS.rows(
            module_id=context.module_ids,
            graph=labels(np.full(len(counts), is_metadata), _GRAPHS),
            mode=labels(np.full(len(counts), mutable_only), _MODES),
            visits=counts["visits"],
            depth=counts["depth"],
            exact=counts["is_exact"],
        )

"""`read`: a corpus as a stream of Arrow tables."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from bcsurvey.analyses.census.spec import SKIPPED
from bcsurvey.analyses.registry import ANALYSES, TABLES, chosen
from bcsurvey.analyses.shared import FINDINGS
from bcsurvey.analyses.survey import Chunk, Surveyor, prepare
from bcsurvey.config import ConfigSource, load_config
from bcsurvey.execution.analysing import analysed
from bcsurvey.sources.corpus import read_inputs
from bcsurvey.sources.inputs import Input


def read(
    inputs: Input | Iterable[Input], *, analyses: bool = False, config: ConfigSource = None
) -> Iterator[dict[str, pa.Table]]:
    """The tables of what the inputs hold, by name, a batch at a time. Nothing is written.

    With `analyses`, their tables come too, less the rows that need the whole corpus, such as link
    conflicts. Every batch has the same tables. Labels, such as `kind`, are dictionary-encoded.
    """
    settings = load_config(config)
    items = read_inputs(inputs, settings.limits)
    wanted = ANALYSES if analyses else chosen("graphs")
    prepare(wanted)
    own = [table for analysis in wanted for table in analysis.tables]
    tables = TABLES.values() if analyses else (*own, FINDINGS)
    empty = {table.name: table.schema.empty_table() for table in tables}
    analyse = Surveyor(settings, graphs=True, analyses=wanted)
    return (empty | chunk.tables | _skipped(chunk) for _, chunk in analysed(items, analyse))


def _skipped(chunk: Chunk) -> dict[str, pa.Table]:
    sources, reasons = [s.source for s in chunk.skipped], [s.reason for s in chunk.skipped]
    return dict([SKIPPED.rows(source=sources, reason=reasons)])

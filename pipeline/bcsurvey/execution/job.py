"""What every task of one scan needs to know."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import xxhash

from bcsurvey import __version__
from bcsurvey.analyses.registry import ANALYSES, BY_NAME, TABLES
from bcsurvey.analyses.shared import COSTS, FINDINGS
from bcsurvey.analyses.survey import Surveyor
from bcsurvey.config import Config
from bcsurvey.schema import Analysis
from bcsurvey.store.storage import Storage

_SECTIONS_WITHOUT_EFFECT = ("cost", "execution", "report", "check")  # On what a batch stores.


class Job(NamedTuple):
    scan_id: str
    storage: Storage
    reused: Storage | None  # The run of `--reuse`, which is only read.
    config: Config
    versions: dict[str, int]  # Of the analyses that run, on the client.
    landmarks: Sequence[str]  # Inputs that a worker must see. URLs keep their credentials.

    def __repr__(self) -> str:
        return f"Job({self.storage.name!r})"

    def surveyor(self) -> Surveyor:
        return Surveyor(self.config, graphs="graphs" in self.versions, analyses=self.analyses)

    @property
    def analyses(self) -> list[Analysis]:
        return [BY_NAME[name] for name in self.versions]

    @property
    def tables(self) -> list[str]:
        own = [table for analysis in self.analyses for table in analysis.tables]
        kept = [table for table in own if "graphs" in self.versions or not table.is_graph]
        return [table.name for table in (*kept, FINDINGS, COSTS)]

    @property
    def recipe(self) -> str:
        """A hash of all that a batch's rows depend on, apart from its input."""
        sections = msgspec.to_builtins(self.config)
        ingredients = [
            __version__,
            self.versions,
            {name: keys for name, keys in sections.items() if name not in _SECTIONS_WITHOUT_EFFECT},
            {name: [(c.name, str(c.type)) for c in TABLES[name].columns] for name in self.tables},
        ]
        return xxhash.xxh3_128_hexdigest(msgspec.json.encode(ingredients, order="sorted"))


def analysis_versions() -> dict[str, int]:
    return {analysis.name: analysis.version for analysis in ANALYSES}

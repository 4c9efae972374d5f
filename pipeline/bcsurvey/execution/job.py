"""What every task of one scan needs to know."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import xxhash

from bcsurvey import __version__
from bcsurvey.analyses.registry import ANALYSES, TABLES
from bcsurvey.analyses.survey import Surveyor
from bcsurvey.config import Config
from bcsurvey.store.storage import Storage

_SECTIONS_WITHOUT_EFFECT = ("cost", "execution", "report", "check")  # On what a batch stores.


class Job(NamedTuple):
    scan_id: str
    storage: Storage
    reused: Storage | None  # The run of `--reuse`, which is only read.
    config: Config
    graphs: bool
    versions: dict[str, int]  # Of the analyses, on the client.
    landmarks: Sequence[str]  # Inputs that a worker must see. URLs keep their credentials.

    def __repr__(self) -> str:
        return f"Job({self.storage.name!r})"

    def surveyor(self) -> Surveyor:
        return Surveyor(self.config, graphs=self.graphs, analyses=ANALYSES)

    @property
    def tables(self) -> list[str]:
        return [name for name, table in TABLES.items() if self.graphs or not table.is_graph]

    @property
    def recipe(self) -> str:
        """A hash of all that a batch's rows depend on, apart from its input."""
        sections = msgspec.to_builtins(self.config)
        ingredients = [
            __version__,
            analysis_versions(),
            {name: keys for name, keys in sections.items() if name not in _SECTIONS_WITHOUT_EFFECT},
            {name: [(c.name, str(c.type)) for c in TABLES[name].columns] for name in self.tables},
        ]
        return xxhash.xxh3_128_hexdigest(msgspec.json.encode(ingredients, order="sorted"))


def analysis_versions() -> dict[str, int]:
    return {analysis.name: analysis.version for analysis in ANALYSES}

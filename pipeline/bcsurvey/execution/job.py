"""What every task of one scan needs to know."""

import functools
import socket
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import xxhash

from bcsurvey import __version__
from bcsurvey.analyses.registry import ANALYSES, BY_NAME, TABLES
from bcsurvey.analyses.shared import COSTS, FINDINGS
from bcsurvey.analyses.survey import prepare
from bcsurvey.config import Config
from bcsurvey.errors import SurveyError
from bcsurvey.schema import Analysis
from bcsurvey.sources.inputs import expand
from bcsurvey.store.lock import holder
from bcsurvey.store.storage import Storage

_SECTIONS_WITHOUT_EFFECT = ("cost", "execution", "report", "check")  # On what a batch stores.


@dataclass(frozen=True, repr=False)
class Job:
    scan_id: str
    storage: Storage
    reused: Storage | None  # The run of `--reuse`, which is only read.
    config: Config
    names: frozenset[str]  # Of the analyses that the run is to have.
    recipe: str

    @property
    def analyses(self) -> list[Analysis]:
        return [analysis for name, analysis in BY_NAME.items() if name in self.names]

    @functools.cached_property
    def tables(self) -> list[str]:
        own = [table for analysis in self.analyses for table in analysis.tables]
        kept = [table for table in own if "graphs" in self.names or not table.is_graph]
        return [table.name for table in (*kept, FINDINGS, COSTS)]

    def prepare(self) -> None:
        prepare(self.analyses)

    def admit(self, landmarks: Sequence[str]) -> None:
        """Prepares a cluster's worker, if it has our analyses and sees the run and some inputs."""
        worker = f"the worker {socket.gethostname()}"
        if self.recipe != recipe_of(self.config):
            raise SurveyError(f"{worker} has other versions of the analyses")
        try:
            expand(landmarks)
            if holder(self.storage) != self.scan_id:
                raise SurveyError(f"{self.storage.name}: not the run that this scan is writing")
        except (SurveyError, OSError) as error:
            raise SurveyError(
                f"{worker} cannot see what this machine sees: {error}\n"
                "Inputs and the run need the same path or URL on every machine."
            ) from None
        self.prepare()


def recipe_of(config: Config) -> str:
    """A hash of all that a module's rows depend on, apart from the module."""
    sections = msgspec.to_builtins(config)
    ingredients = [
        __version__,
        {analysis.name: analysis.version for analysis in ANALYSES},
        {name: keys for name, keys in sections.items() if name not in _SECTIONS_WITHOUT_EFFECT},
        {name: [(c.name, str(c.type)) for c in table.columns] for name, table in TABLES.items()},
    ]
    return xxhash.xxh3_128_hexdigest(msgspec.json.encode(ingredients, order="sorted"))

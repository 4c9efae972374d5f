"""What an analysis is given for one batch."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from bcsurvey.bitcode.batch import Batch
from bcsurvey.config import Config
from bcsurvey.schema import nullable
from bcsurvey.sources.items import ModuleBytes


@dataclass(frozen=True)
class Context:
    batch: Batch
    sources: Sequence[ModuleBytes]  # One per row of `batch.modules`,
    module_ids: npt.NDArray[np.int64]  # and likewise.
    config: Config
    wants_graphs: bool  # If not, graph tables are thrown away, so do not build them.

    def local_ids(self, ids: npt.NDArray[Any], modules: npt.NDArray[Any], begin: str) -> Any:
        """Batch ids as tables store them. `begin` names the field of `Module` to count from."""
        return nullable(ids - self.batch.modules.array[begin].take(modules))

    @functools.cached_property
    def lost_debug_info(self) -> npt.NDArray[np.bool_]:
        """The text modules whose debug info LLVM dropped, which makes figures on it unknown."""
        return np.array([source.dropped_debug_info is not None for source in self.sources], bool)

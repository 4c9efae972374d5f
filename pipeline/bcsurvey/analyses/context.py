"""What an analysis is given for one batch."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt

from bcsurvey.bitcode.batch import Batch
from bcsurvey.schema import nullable
from bcsurvey.settings import Settings
from bcsurvey.sources.items import ModuleBytes

_T = TypeVar("_T")


@dataclass(frozen=True)
class Context:
    batch: Batch
    sources: Sequence[ModuleBytes]  # One per row of `batch.modules`.
    module_ids: npt.NDArray[np.int64]  # One per row of `batch.modules`.
    config: Settings
    wants_graphs: bool  # If not, graph tables are thrown away, so do not build them.
    _shared: dict[object, Any] = field(default_factory=dict)

    def shared(self, build: Callable[["Context"], _T]) -> _T:
        """What `build` gives for this batch, made once however many analyses ask."""
        if build not in self._shared:
            self._shared[build] = build(self)
        built: _T = self._shared[build]
        return built

    def sizes(self, vector: str) -> Any:
        """How many rows each module has in one of the batch's vectors."""
        modules = self.batch.modules.array
        return modules[f"{vector}_end"] - modules[f"{vector}_begin"]

    def local_ids(self, ids: npt.NDArray[Any], modules: npt.NDArray[Any], begin: str) -> Any:
        """Batch ids as tables store them. `begin` names the field of `Module` to count from."""
        return nullable(ids - self.batch.modules.array[begin].take(modules))

    @functools.cached_property
    def lost_debug_info(self) -> npt.NDArray[np.bool_]:
        """The text modules whose debug info LLVM dropped, which makes figures on it unknown."""
        return np.array([source.dropped_debug_info is not None for source in self.sources], bool)

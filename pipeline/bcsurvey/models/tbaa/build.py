"""From a batch to its TBAA model. Sizes cost more, so they are added only when asked for."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

import numpy as np
import numpy.typing as npt

from bcsurvey.bitcode.batch import Batch
from bcsurvey.kernels import I64, Vector, entry
from bcsurvey.models.context import HasBatch
from bcsurvey.models.layout.ir_layout import ir_layout
from bcsurvey.models.tbaa.attachments import TagReader, read_module
from bcsurvey.models.tbaa.hierarchy import classify
from bcsurvey.models.tbaa.model import Model
from bcsurvey.models.tbaa.sizes.inference import infer_sizes
from bcsurvey.models.tbaa.type_nodes import TypeReader

_T = TypeVar("_T")


class _Context(HasBatch, Protocol):
    @property
    def module_ids(self) -> npt.NDArray[np.int64]: ...

    def shared(self, build: Callable[[Any], _T]) -> _T: ...


def tbaa_model(context: _Context) -> Model:
    """For `context.shared`."""
    return read_model(context.batch, context.module_ids)


def sized_tbaa_model(context: _Context) -> Model:
    """For `context.shared`: the same model, with its sizes."""
    model = context.shared(tbaa_model)
    if len(model.types):
        infer_sizes(model, context.shared(ir_layout))
    return model


def read_model(batch: Batch, salts: npt.NDArray[np.int64]) -> Model:
    """A salt for each module sets apart its `distinct` nodes, which links never merge."""
    model = Model(batch=batch)
    types = TypeReader(batch=batch, model=model)
    _read(TagReader(batch=batch, model=model, types=types), Vector.of(I64, salts))
    return model


@entry
def _read(reader: TagReader, salts: Vector[I64]) -> None:
    for module in range(len(reader.batch.modules)):
        summary = reader.model.summaries.push()
        read_module(reader, module, salts[module])
        classify(reader.model, summary, reader.verifier.chain)

"""What a model asks of `analyses.context.Context`, which it cannot import."""

from typing import Protocol

from bcsurvey.bitcode.batch import Batch


class HasBatch(Protocol):
    @property
    def batch(self) -> Batch: ...

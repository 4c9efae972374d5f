"""numba's typing context, made to remember the signatures that it has chosen.

numba would try every overload of an operator again at each use, which is a quarter of its time.
"""

import functools
from typing import Any

from numba.core import types, typing
from numba.extending import models, register_model


class _RememberingFunction(types.Function):
    def __init__(self, function: types.Function) -> None:
        super().__init__(function.templates)
        self._signatures: dict[Any, Any] = {}

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        key = (*args, *dict(kws).items())
        if key not in self._signatures:
            self._signatures[key] = super().get_call_type(context, args, kws)
        return self._signatures[key]


register_model(_RememberingFunction)(models.OpaqueModel)
_remembering = functools.cache(_RememberingFunction)


class _Context(typing.Context):
    def resolve_value_type(self, val: Any) -> Any:
        kind = super().resolve_value_type(val)
        return _remembering(kind) if type(kind) is types.Function else kind


TYPING = _Context()

"""Teaches numba the structs, rows and vectors of `memory.py`.

A struct or a vector is one address, and a row is its vector's address and an index. So they cost
nothing to pass, where a tuple of numpy arrays is copied and reference-counted at every call.
"""

import ctypes
import enum
import functools
import operator
from collections.abc import Callable
from typing import Any, get_args, get_origin

from numba.core import imputils, types
from numba.core.typing import templates
from numba.extending import lower_builtin, models, register_model

from bcsurvey.kernels.compiling.emitter import Emitter
from bcsurvey.kernels.memory import Vector, c_type, is_reference, is_row

_NUMBA_SCALARS = {ctypes.c_bool: types.boolean, ctypes.c_double: types.float64}


class _Declared(types.Type):
    """The numba type of an annotation."""

    def __init__(self, annotation: Any) -> None:
        self.annotation = annotation
        super().__init__(repr(annotation))


class _StructType(_Declared):
    pass


class _RowType(_Declared):
    pass


class _VectorType(_Declared):
    @property
    def element(self) -> Any:
        return get_args(self.annotation)[0]


register_model(_StructType)(models.OpaqueModel)
register_model(_VectorType)(models.OpaqueModel)


@register_model(_RowType)
class _RowModel(models.StructModel):
    def __init__(self, manager: Any, row: _RowType) -> None:
        super().__init__(manager, row, [("vector", types.voidptr), ("index", types.int64)])


@functools.cache
def numba_type(annotation: Any) -> Any:
    if annotation is type(None):
        return types.none
    if get_origin(annotation) is tuple:
        return types.Tuple([numba_type(part) for part in get_args(annotation)])
    if get_origin(annotation) is Vector:
        return _VectorType(annotation)
    if is_reference(annotation):
        return _StructType(annotation)
    if is_row(annotation):
        return _RowType(annotation)
    if isinstance(annotation, enum.EnumType):
        return types.int64
    return _NUMBA_SCALARS.get(c_type(annotation), types.int64)


def _register_fields(record: type[_Declared]) -> None:
    @templates.infer_getattr
    class Fields(templates.AttributeTemplate):
        key = record

        def generic_resolve(self, owner: _Declared, name: str) -> Any:
            declared = owner.annotation.annotations
            return numba_type(declared[name]) if name in declared else None

    @imputils.lower_getattr_generic(record)
    def load(context: Any, builder: Any, owner: _Declared, value: Any, name: str) -> Any:
        return Emitter(context, builder).load_field(owner.annotation, value, name)

    @imputils.lower_setattr_generic(record)
    def store(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
        owner, given = signature.args
        declared = numba_type(owner.annotation.annotations[name])
        value = context.cast(builder, arguments[1], given, declared)
        Emitter(context, builder).store_field(owner.annotation, arguments[0], name, value)


_register_fields(_StructType)
_register_fields(_RowType)

# Each operation on a vector: what it is called by, what emits it, its parameters and its result.
_ELEMENT, _SAME_VECTOR, _NOTHING = "element", "vector", type(None)
_OPERATIONS: dict[Any, tuple[Callable[..., Any], tuple[Any, ...], Any]] = {
    len: (Emitter.size, (), int),
    operator.getitem: (Emitter.get, (int,), _ELEMENT),
    operator.setitem: (Emitter.put, (int, _ELEMENT), _NOTHING),
    "append": (Emitter.append, (_ELEMENT,), _NOTHING),
    "push": (Emitter.push, (), _ELEMENT),
    "last": (Emitter.last, (), _ELEMENT),
    "pop": (Emitter.pop, (), _ELEMENT),
    "drop": (Emitter.drop, (), _NOTHING),
    "clear": (Emitter.clear, (), _NOTHING),
    "resize": (Emitter.resize, (int,), _NOTHING),
    "assign": (Emitter.assign, (int, _ELEMENT), _NOTHING),
    "extend": (Emitter.extend, (_SAME_VECTOR, int, int), _NOTHING),
    "prefetch": (Emitter.prefetch, (int,), _NOTHING),
    "prefetch_range": (Emitter.prefetch_range, (int, int), _NOTHING),
    "word_at": (Emitter.word_at, (int,), int),
    "bytes_at": (Emitter.bytes_at, (int, int), int),
    "append_bytes": (Emitter.append_bytes, (int, int), _NOTHING),
}


def _signature(operation: Any, vector: _VectorType) -> Any:
    _, parameters, result = _OPERATIONS[operation]
    meaning = {_ELEMENT: vector.element, _SAME_VECTOR: vector.annotation}
    parts = (result, _SAME_VECTOR, *parameters)
    return templates.signature(*(numba_type(meaning.get(part, part)) for part in parts))


@functools.cache
def _method(name: str, vector: _VectorType) -> Any:
    unbound = _signature(name, vector)
    bound = templates.signature(unbound.return_type, *unbound.args[1:], recvr=vector)
    template = templates.make_concrete_template(name, f"Vector.{name}", [bound])
    return types.BoundFunction(template, vector)


@templates.infer_getattr
class _Methods(templates.AttributeTemplate):
    key = _VectorType

    def generic_resolve(self, vector: _VectorType, name: str) -> Any:
        return _method(name, vector) if name in _OPERATIONS else None


def _register_operation(operation: Any) -> None:
    emit, parameters, _ = _OPERATIONS[operation]
    key = f"Vector.{operation}" if isinstance(operation, str) else operation

    @lower_builtin(key, _VectorType, *[types.Any] * len(parameters))
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = emit(Emitter(context, builder), signature.args[0].element, *arguments)
        return context.get_dummy_value() if result is None else result

    if key is operation:

        @templates.infer_global(operation)
        class Operator(templates.AbstractTemplate):
            def generic(self, arguments: Any, _keywords: Any) -> Any:
                vector = arguments[0]
                return _signature(operation, vector) if isinstance(vector, _VectorType) else None


for _operation in _OPERATIONS:
    _register_operation(_operation)

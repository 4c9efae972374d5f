"""Teaches numba the constant tables of kernels, which are module-level numpy arrays.

numba's own arrays count negative indices from the end, which keeps LLVM from vectorising loops.
"""

import dataclasses
import operator
from typing import Any

import numpy as np
import numpy.typing as npt
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_constant
from numba.core.typing import templates
from numba.extending import lower_builtin, models, register_model, typeof_impl

from bcsurvey.kernels.compiling.emitter import Emitter


@dataclasses.dataclass(eq=False)
class Table:
    """What the compiler puts in the place of an array."""

    array: npt.NDArray[Any]


class _TableType(types.Type):
    def __init__(self, array: npt.NDArray[Any]) -> None:
        self.stored, self.shape = np.ctypeslib.as_ctypes_type(array.dtype), array.shape
        self.element = {"b": types.boolean, "f": types.float64}.get(array.dtype.kind, types.int64)
        super().__init__(f"Table({array.dtype}, {array.shape})")


register_model(_TableType)(models.OpaqueModel)
typeof_impl.register(Table)(lambda table, _context: _TableType(table.array))


@lower_constant(_TableType)
def _lower_table(context: Any, builder: Any, _type: _TableType, table: Table) -> Any:
    return context.insert_const_bytes(builder.module, table.array.tobytes())


@templates.infer_global(operator.getitem)
class _GetItem(templates.AbstractTemplate):
    def generic(self, arguments: Any, _keywords: Any) -> Any:
        table = arguments[0]
        if not isinstance(table, _TableType):
            return None
        rank = len(table.shape)
        index = types.int64 if rank == 1 else types.UniTuple(types.int64, rank)
        return templates.signature(table.element, table, index)


@lower_builtin(operator.getitem, _TableType, types.Any)
def _lower_get_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table, (address, index) = signature.args[0], arguments
    indices = [index] if len(table.shape) == 1 else cgutils.unpack_tuple(builder, index)
    return Emitter(context, builder).look_up(address, table.stored, table.shape, indices)


@templates.infer_global(len)
class _Length(templates.AbstractTemplate):
    def generic(self, arguments: Any, _keywords: Any) -> Any:
        is_table = isinstance(arguments[0], _TableType)
        return templates.signature(types.int64, *arguments) if is_table else None


@lower_builtin(len, _TableType)
def _lower_length(_context: Any, _builder: Any, signature: Any, _arguments: Any) -> Any:
    return ir.IntType(64)(signature.args[0].shape[0])

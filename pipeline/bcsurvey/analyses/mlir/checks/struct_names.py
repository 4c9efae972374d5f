"""MLIR 19 prints a struct's name without escapes, and so cannot parse some back."""

from bcsurvey.analyses.mlir.checks.state import Code
from bcsurvey.analyses.mlir.ledger import blame_code
from bcsurvey.analyses.mlir.rules.problems import Problem
from bcsurvey.bitcode.access import sub_type, sub_type_count
from bcsurvey.bitcode.batch import Batch, Module
from bcsurvey.bitcode.kinds import TypeKind
from bcsurvey.kernels import NONE, inlined, kernel

_NEED_ESCAPES = tuple(b'"\\')


@kernel
def check_struct_names(code: Code, module: Module) -> None:
    """Only where a struct is used by value, since LLVM drops what typed pointers point to."""
    batch, users = code.batch, code.type_users
    users.assign(module.types_end - module.types_begin, NONE)
    for index in range(module.globals_begin, module.globals_end):
        symbol = batch.globals[index]
        _use(code, module, symbol.value_type, index)
        for row in range(symbol.instructions_begin, symbol.instructions_end):
            _use(code, module, batch.instructions[row].operand_type, index)
    # One sweep does, as a type comes after those that it holds.
    for index in range(module.types_end - 1, module.types_begin - 1, -1):
        user, name = users[index - module.types_begin], batch.types[index].name
        if user != NONE and batch.types[index].kind != TypeKind.TYPED_POINTER:
            for position in range(sub_type_count(batch, index)):
                _use(code, module, sub_type(batch, index, position), user)
            if name != NONE and _needs_escapes(batch, name):
                blame_code(code.reach.ledger, batch, Problem.STRUCT_NAME, user, NONE, name)


@inlined
def _use(code: Code, module: Module, type_id: int, symbol: int) -> None:
    if type_id != NONE:
        code.type_users[type_id - module.types_begin] = symbol


@inlined
def _needs_escapes(batch: Batch, name: int) -> bool:
    found = 0
    for index in range(batch.string_offsets[name], batch.string_offsets[name + 1]):
        found += batch.text[index] in _NEED_ESCAPES
    return found > 0

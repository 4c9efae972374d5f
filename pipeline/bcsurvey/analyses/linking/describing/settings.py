"""What must agree in whole modules: their flags and their data layouts."""

from enum import IntEnum, auto

from bcsurvey.analyses.linking.describing.dictionary import (
    Dictionary,
    commit,
    starts_with,
    word,
    write,
    write_number,
    write_string,
)
from bcsurvey.bitcode.access import element, integer, is_integer, length, string_of
from bcsurvey.bitcode.batch import Batch, Module
from bcsurvey.bitcode.ir_access import module_flag
from bcsurvey.kernels import I32, NONE, U8, Row, Struct, Vector, kernel

_MOST_ELEMENTS = 16
_COMMA = word(", ")
_TYPE_INTRINSIC = word("llvm.typ")  # `llvm.type.test` and `llvm.type.checked.load`.


class SettingKind(IntEnum):
    FLAG = 0
    DATA_LAYOUT = auto()
    TYPE_TESTS = auto()


class Setting(Row):
    module: I32
    name: I32
    behavior: I32
    value: I32
    kind: U8


class Settings(Struct):
    batch: Batch
    texts: Dictionary
    rows: Vector[Setting]


@kernel
def describe_settings(found: Settings, module: Module, number: int) -> None:
    batch, out = found.batch, found.texts
    for named in range(module.named_begin, module.named_end):
        behavior, key, value = module_flag(batch, named)
        if key != NONE:
            row = _add(found, number, SettingKind.FLAG)
            row.behavior = behavior
            write_string(out, batch, key)
            row.name = commit(out)
            _write_value(found, value)
            for index in range(min(length(batch, value), _MOST_ELEMENTS)):
                write(out, _COMMA if index else 0)
                _write_value(found, element(batch, value, index))
            row.value = commit(out)
    if module.data_layout != NONE:
        write_string(out, batch, module.data_layout)
        _add(found, number, SettingKind.DATA_LAYOUT).value = commit(out)
    for global_id in range(module.globals_begin, module.globals_end):
        symbol = batch.globals[global_id]
        if symbol.is_intrinsic and starts_with(batch, symbol.name, _TYPE_INTRINSIC):
            _add(found, number, SettingKind.TYPE_TESTS)
            break


@kernel
def _add(found: Settings, module: int, kind: int) -> Setting:
    row = found.rows.push()
    row.module = module
    row.kind = kind
    row.name = row.behavior = row.value = NONE
    return row


@kernel
def _write_value(found: Settings, item: int) -> None:
    if is_integer(found.batch, item):
        write_number(found.texts, integer(found.batch, item))
    write_string(found.texts, found.batch, string_of(found.batch, item))

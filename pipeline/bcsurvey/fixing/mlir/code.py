"""Repairs debug records, attachments and symbols. No instruction that runs is changed."""

import itertools
from collections import Counter

import numpy as np
import numpy.typing as npt

from bcsurvey.analyses.mlir.obstacles import Problem
from bcsurvey.bitcode.kinds import DebugRecordKind
from bcsurvey.bitcode.properties import Linkage
from bcsurvey.bitcode.strings import string_column
from bcsurvey.fixing.mlir.nodes import Culprits, Editor, Repairs
from bcsurvey.fixing.repair import Change
from bcsurvey.kernels import NONE
from bcsurvey.rewriting.edits import add_text, name_global, set_attachment


def _drop_assignments(editor: Editor, _: Culprits) -> Counter[Change]:
    records = editor.batch.records.array[editor.row.records_begin : editor.row.records_end]
    return _drop_records(editor, records["variable"][records["kind"] == DebugRecordKind.ASSIGN])


def _drop_displaced(editor: Editor, culprits: Culprits) -> Counter[Change]:
    return _drop_records(editor, culprits["node"])


def _drop_records(editor: Editor, variables: npt.ArrayLike) -> Counter[Change]:
    """All those of a variable go, or a debugger would show the value from an earlier one."""
    own = slice(editor.row.records_begin, editor.row.records_end)
    flags = editor.edits.dropped_records.array[own]
    is_dropped = np.isin(editor.batch.records.array["variable"][own], variables) & (flags == 0)
    flags[is_dropped] = True
    return Counter({Change.DROPPED_RECORD: int(is_dropped.sum())})


def _drop_attachments(editor: Editor, culprits: Culprits) -> Counter[Change]:
    begin = editor.row.attachments_begin
    attachments = editor.batch.attachments.array[begin : editor.row.attachments_end]
    blamed = set(culprits[["instruction", "node"]].tolist())
    pairs = enumerate(attachments[["instruction", "node"]].tolist(), begin)
    rows = [row for row, pair in pairs if pair in blamed]
    for row in rows:
        set_attachment(editor.edits, row, NONE)
    return Counter({Change.DROPPED_ATTACHMENT: len(rows)})


def _name_symbols(editor: Editor, _: Culprits) -> Counter[Change]:
    """No other module can refer to a local symbol, so its name does not matter."""
    batch, begin = editor.batch, editor.row.globals_begin
    symbols = batch.globals.array[begin : editor.row.globals_end]
    is_local = np.isin(symbols["linkage"], (Linkage.PRIVATE, Linkage.INTERNAL))
    rows = (begin + np.flatnonzero(is_local & (symbols["name"] == NONE))).tolist()
    taken = set(string_column(batch, symbols["name"]).to_pylist())
    names = (name for n in itertools.count(1) if (name := f"__unnamed_{n}") not in taken)
    for row, name in zip(rows, names, strict=False):
        name_global(editor.edits, row, add_text(batch, name.encode()))
    return Counter({Change.NAMED_SYMBOL: len(rows)})


REPAIRS: Repairs = {
    Problem.ASSIGNMENT_TRACKING: _drop_assignments,
    Problem.DISPLACED_LANDING_PAD: _drop_displaced,
    Problem.ZERO_WEIGHTS: _drop_attachments,
    Problem.WEIGHT_COUNT: _drop_attachments,
    Problem.ACCESS_GROUP: _drop_attachments,
    Problem.NAMELESS_SYMBOL: _name_symbols,
    Problem.NAMELESS_SYMBOLS: _name_symbols,
    Problem.NAMELESS_ADDRESS: _name_symbols,
}

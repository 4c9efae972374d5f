"""The tables of one batch's code."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt

from bcsurvey.analyses.code.counting import OPCODE_COUNT, Code, count_code
from bcsurvey.analyses.code.opcodes import NAMES
from bcsurvey.analyses.code.spec import CALLS, CODE, FUNCTIONS, OPCODES
from bcsurvey.analyses.context import Context
from bcsurvey.analyses.programs.scan import symbols_of
from bcsurvey.bitcode.keep import Keep
from bcsurvey.bitcode.properties import Linkage
from bcsurvey.bitcode.strings import LONGEST_REPEATED, string_column
from bcsurvey.kernels import NONE
from bcsurvey.models.hashes.bodies import BodyHashes
from bcsurvey.models.hashes.values import ValueHashes
from bcsurvey.models.places import places_of
from bcsurvey.schema import Rows, labels, nullable

KEEPS = Keep.OPERANDS | Keep.CONSTANTS | Keep.DATA | Keep.ATTRIBUTES

_COUNTS = ("instructions", "loads", "stores", "calls", "tagged_accesses")
_LINKAGES = tuple(linkage.name.lower() for linkage in Linkage)
_LINKAGE_PLACES = np.zeros(max(Linkage) + 1, np.int8)
_LINKAGE_PLACES[list(Linkage)] = range(len(Linkage))


def analyse(context: Context) -> Iterator[Rows]:
    values = ValueHashes(batch=context.batch, name_hashes=context.shared(symbols_of).name_hashes)
    code = Code(batch=context.batch, hashes=BodyHashes(values=values))
    count_code(code)
    yield from _functions_and_modules(context, code)
    (places,) = code.opcodes.array.nonzero()
    yield OPCODES.rows(
        module_id=context.module_ids[places // OPCODE_COUNT],
        opcode=labels(places % OPCODE_COUNT, NAMES),
        count=code.opcodes.array[places],
    )
    if context.wants_graphs:
        yield _calls(context, code)


def _functions_and_modules(context: Context, code: Code) -> Iterator[Rows]:
    batch, functions, hashes = context.batch, code.functions.array, code.hashes
    rows, modules = functions["row"], functions["module"]
    places = context.shared(places_of).array.take(rows)
    is_unsure = batch.modules.array["unknown_records"] > 0
    is_recursive = np.zeros(len(batch.globals), bool)
    is_recursive[code.search.members.array] = True

    def by_module(figure: npt.NDArray[Any]) -> Any:
        return np.bincount(modules, figure, len(is_unsure)).astype(np.int64)

    blocks, recursive = functions["blocks"], is_recursive[rows]
    yield FUNCTIONS.rows(
        module_id=context.module_ids[modules],
        function_id=context.local_ids(rows, modules, "globals_begin"),
        name=string_column(batch, functions["name"]),
        linkage=labels(_LINKAGE_PLACES[functions["linkage"]], _LINKAGES),
        file=string_column(batch, places["file"], LONGEST_REPEATED),
        line=nullable(np.where(places["file"] == NONE, NONE, places["line"])),
        blocks=blocks,
        **{name: functions[name] for name in _COUNTS},
        body_hash=np.ma.masked_array(hashes.of_global.array[rows], is_unsure[modules]),
        recursive=recursive,
    )
    yield CODE.rows(
        module_id=context.module_ids,
        code_hash=np.ma.masked_where(
            is_unsure | (hashes.of_module.array == 0), hashes.of_module.array
        ),
        blocks=by_module(blocks),
        calls=by_module(functions["calls"]),
        recursive_functions=by_module(recursive),
    )


def _calls(context: Context, code: Code) -> Rows:
    graph, functions = code.search.layers.graph, code.functions.array
    calls = code.calls.array
    counts = np.diff(graph.offsets.array)[functions["row"]]
    modules = functions["module"].repeat(counts)
    return CALLS.rows(
        module_id=context.module_ids[modules],
        src=context.local_ids(functions["row"].repeat(counts), modules, "globals_begin"),
        dst=context.local_ids(calls["definition"], modules, "globals_begin"),
        callee=string_column(context.batch, calls["name"], LONGEST_REPEATED),
        count=calls["count"],
    )

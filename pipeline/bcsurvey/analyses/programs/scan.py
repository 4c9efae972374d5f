"""The `symbols` table of one batch."""

from collections.abc import Iterator

import pyarrow as pa

from bcsurvey.analyses.context import Context
from bcsurvey.analyses.programs.spec import SYMBOLS
from bcsurvey.bitcode.keep import Keep
from bcsurvey.bitcode.kinds import GlobalKind
from bcsurvey.bitcode.properties import Linkage
from bcsurvey.bitcode.strings import string_column
from bcsurvey.models.symbols import Symbols, list_symbols
from bcsurvey.schema import Rows, labels

KEEPS = Keep.LEAST

_KINDS = tuple(kind.name.lower() for kind in GlobalKind)
_LINKAGE_NAMES = {linkage.value: linkage.name.lower() for linkage in Linkage}
_LINKAGES = tuple(_LINKAGE_NAMES.get(code, f"unknown {code}") for code in range(max(Linkage) + 1))


def symbols_of(context: Context) -> Symbols:
    """For `context.shared`."""
    symbols = Symbols()
    list_symbols(symbols, context.batch)
    return symbols


def analyse(context: Context) -> Iterator[Rows]:
    found, rows = context.shared(symbols_of), context.batch.globals.array
    symbols = found.rows.array
    ids = symbols["global_id"]
    yield SYMBOLS.rows(
        module_id=context.module_ids.take(symbols["module"]),
        name=string_column(context.batch, rows["name"].take(ids)),
        name_hash=found.name_hashes.array.take(ids),
        kind=labels(rows["kind"].take(ids), _KINDS),
        linkage=labels(rows["linkage"].take(ids), _LINKAGES),
        defined=pa.array(symbols["is_defined"]),
    )

"""The tables that hold what was read of one batch."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from bcsurvey.analyses.census import spec
from bcsurvey.analyses.census.counts import Counts, SourceFile, count_modules
from bcsurvey.analyses.census.languages import language_of
from bcsurvey.analyses.context import Context
from bcsurvey.analyses.shared import Finding, finding_rows
from bcsurvey.bitcode.dwarf import language_name
from bcsurvey.bitcode.keep import Keep
from bcsurvey.bitcode.strings import LONGEST_REPEATED, string_column
from bcsurvey.kernels import Vector
from bcsurvey.schema import Rows

KEEPS = Keep.LEAST


def analyse(context: Context) -> Iterator[Rows]:
    counts: Vector[Counts] = Vector(Counts)
    files: Vector[SourceFile] = Vector(SourceFile)
    count_modules(context.batch, counts, files)
    yield _modules(context, counts.array)
    yield spec.SOURCE_FILES.rows(
        module_id=context.module_ids[files.array["module"]],
        file=string_column(context.batch, files.array["name"], LONGEST_REPEATED),
        directory=string_column(context.batch, files.array["directory"], LONGEST_REPEATED),
    )
    yield finding_rows(list(_findings(context)))


def _modules(context: Context, counts: npt.NDArray[Any]) -> Rows:
    batch, sources, modules = context.batch, context.sources, context.batch.modules.array
    filenames = string_column(batch, modules["source_filename"])
    clues = zip(sources, counts["language"].tolist(), filenames.to_pylist(), strict=True)

    def debug(figure: npt.NDArray[Any]) -> Any:
        return np.ma.masked_array(figure, context.lost_debug_info)

    return spec.MODULES.rows(
        module_id=context.module_ids,
        source=[source.source for source in sources],
        key=[source.key for source in sources],
        content_hash=[source.content_hash for source in sources],
        # Whatever first wrote a text module, it was our own LLVM that made the bitcode.
        producer=string_column(batch, np.where(modules["from_text"], -1, modules["producer"])),
        compiler=string_column(batch, counts["compiler"]),
        triple=string_column(batch, modules["triple"]),
        source_filename=filenames,
        language=[
            source.language or language_name(code) or language_of(name)
            for source, code, name in clues
        ],
        package=[source.package for source in sources],
        size_bytes=[len(source.data) for source in sources],
        functions=counts["functions"],
        instructions=modules["instruction_count"],
        debug_records=debug(modules["record_count"]),
        debug_locations=debug(modules["location_count"]),
        nodes=debug(counts["nodes"]),
        debug_nodes=debug(counts["debug_nodes"]),
        types=context.sizes("types"),
        unknown_records=modules["unknown_records"],
        has_summary=modules["has_summary"],
        from_text=modules["from_text"],
        duplicate_of=pa.nulls(len(sources), pa.int64()),  # Only the whole corpus can tell.
    )


def _findings(context: Context) -> Iterator[Finding]:
    unknown = context.batch.modules.array["unknown_records"]
    for row in unknown.nonzero()[0].tolist():
        message = f"{unknown[row]} records have codes that this version does not know"
        yield Finding(context.module_ids[row], spec.UNKNOWN_RECORDS, "unknown records", message)
    for row in context.lost_debug_info.nonzero()[0].tolist():
        message = f"LLVM said: {context.sources[row].dropped_debug_info}"
        yield Finding(context.module_ids[row], spec.DEBUG_INFO_DROPPED, "debug info", message)

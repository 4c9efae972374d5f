"""The tables of one batch's sizes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bcsurvey.analyses.context import Context
from bcsurvey.analyses.debug_size.measuring import PART_COUNT, PARTS, Sizes, measure
from bcsurvey.analyses.debug_size.owners import Owners
from bcsurvey.analyses.debug_size.spec import BITCODE_SIZES, DEBUG_FILES, DEBUG_SIZE, DEBUG_TYPES
from bcsurvey.analyses.hashes import debug_hashes
from bcsurvey.bitcode.keep import Keep
from bcsurvey.bitcode.strings import LONGEST_REPEATED, string_column, text_column
from bcsurvey.kernels import NONE
from bcsurvey.schema import Rows, labels, nullable

KEEPS = Keep.SIZES | Keep.INSTRUCTIONS

_BLOCKS, _BLOCK_OF = np.unique([block for block, _, _ in PARTS], return_inverse=True)
_CONTENTS, _CONTENT_OF = np.unique([content for _, content, _ in PARTS], return_inverse=True)
_IS_DEBUG = np.array([is_debug for _, _, is_debug in PARTS])


def analyse(context: Context) -> Iterator[Rows]:
    batch, ids, hashes = context.batch, context.module_ids, context.shared(debug_hashes)
    sizes = Sizes(owners=Owners(batch=batch, definitions=hashes.definitions), hashes=hashes)
    measure(sizes)
    bits = sizes.bits.array.reshape(-1, PART_COUNT)
    types, files, described = sizes.owners.types.array, sizes.owners.files.array, sizes.descriptions

    places = np.flatnonzero(bits != 0)
    modules, parts = np.divmod(places, PART_COUNT)
    yield BITCODE_SIZES.rows(
        module_id=ids[modules],
        block=labels(_BLOCK_OF[parts], _BLOCKS.tolist()),
        content=labels(_CONTENT_OF[parts], _CONTENTS.tolist()),
        is_debug=_IS_DEBUG[parts],
        bits=bits.take(places),
    )
    yield DEBUG_TYPES.rows(
        module_id=ids[types["module"]],
        name=text_column(sizes.names),
        identifier=string_column(batch, described.array["identifier"], LONGEST_REPEATED),
        file=string_column(batch, described.array["file"], LONGEST_REPEATED),
        line=nullable(np.where(described.array["file"] == NONE, NONE, described.array["line"])),
        type_hash=described.array["hash"],
        bytes=types["bits"] // 8,
    )
    yield DEBUG_FILES.rows(
        module_id=ids[files["module"]],
        file=string_column(batch, files["name"]),
        bytes=files["bits"] // 8,
        type_bytes=files["type_bits"] // 8,
    )

    def known(figure: Any) -> Any:
        return nullable(np.where(context.lost_debug_info, NONE, figure).astype(np.int64))

    yield DEBUG_SIZE.rows(
        module_id=ids,
        debug_bytes=known(bits @ _IS_DEBUG // 8),
        type_bytes=known(np.bincount(types["module"], types["bits"] // 8, len(ids))),
        debug_types=known(np.bincount(types["module"], minlength=len(ids))),
        omitted_types=known(sizes.omitted_types.array),
    )

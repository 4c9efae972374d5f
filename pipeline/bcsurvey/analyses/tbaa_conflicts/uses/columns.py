"""Rows of the TBAA model as the columns of a table."""

from collections.abc import Iterable
from enum import IntEnum
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from bcsurvey.analyses.context import Context
from bcsurvey.kernels import NONE
from bcsurvey.schema import labels, nullable


def kind_names(kinds: type[IntEnum]) -> list[str]:
    return [kind.name.lower().replace("_", "-") for kind in kinds]


def optional_labels(codes: npt.NDArray[Any], kinds: type[IntEnum]) -> pa.Array:
    """Labels, with null for the first member."""
    return labels(codes.astype(np.int8) - 1, kind_names(kinds)[1:])


def same_names(rows: npt.NDArray[Any], names: Iterable[str], but: str = "") -> dict[str, Any]:
    """The columns that are fields of a row as they stand."""
    return {name: rows[name] for name in names if name in (rows.dtype.names or ()) and name != but}


def node_ids(context: Context, rows: npt.NDArray[Any], chosen: npt.NDArray[Any]) -> pa.Array:
    """The `node_id` of some types or tags, which may be NONE."""
    ids = rows["node"] - context.batch.modules.array["metadata_begin"][rows["module"]]
    return nullable(np.append(ids, np.int32(NONE))[chosen])

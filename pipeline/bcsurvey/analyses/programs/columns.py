"""Between polars frames and the vectors of kernels."""

from typing import Any

import numpy as np
import numpy.typing as npt
import polars as pl

from bcsurvey.kernels import Vector


def append(vector: Vector[Any], frame: pl.DataFrame) -> None:
    """Adds the rows of a frame that has a column for each field."""
    size = len(vector)
    vector.resize(size + len(frame))
    rows = vector.array[size:]
    for name in rows.dtype.names or ():
        rows[name] = frame[name].to_numpy()


def frame_of(rows: npt.NDArray[Any]) -> pl.DataFrame:
    return pl.DataFrame({name: np.array(rows[name]) for name in rows.dtype.names or ()})

"""Between polars frames and the vectors of kernels."""

from typing import Any, TypeVar

import numpy as np
import polars as pl

from bcsurvey.kernels import Vector

_T = TypeVar("_T")


def fill(vector: Vector[_T], frame: pl.DataFrame) -> Vector[_T]:
    """Makes a vector of rows hold a frame that has a column for each field."""
    vector.resize(len(frame))
    rows = vector.array
    for name in rows.dtype.names or ():
        rows[name] = frame[name].to_numpy()
    return vector


def frame_of(vector: Vector[Any]) -> pl.DataFrame:
    rows = vector.array
    return pl.DataFrame({name: np.array(rows[name]) for name in rows.dtype.names or ()})

"""The one way in which a violation's missing cells are filled."""

from dataclasses import replace

import numpy as np

from controlarm.core.arrays import Indices
from controlarm.core.errors import InputError
from controlarm.core.series import Series

HOW = "A missing cell holds its variable's last measured value, and a method that names `missing` gets the mask."


def filled(series: Series) -> Series:
    """The last measured value of the episode is carried forward; before the first, the variable's mean stands in.

    Interpolation would put later values into earlier rows, and so make edges that point backwards.
    """
    if series.missing is None:
        return series
    if series.missing.all(axis=0).any():
        raise InputError("every cell of one variable is missing. Lower the level.")
    last = np.maximum.accumulate(np.where(series.missing, -1, np.arange(series.rows)[:, None]), axis=0)
    mean = series.x.mean(axis=0, where=~series.missing)
    return replace(series, x=np.where(last >= episode_starts(series), np.take_along_axis(series.x, last, 0), mean))


def episode_starts(series: Series) -> Indices:
    """For each row, the first row of its episode, as `(time, 1)`."""
    starts, stops = np.array(series.spans).T
    return np.repeat(starts, stops - starts)[:, None]

"""A sample's values as a sensor meets them: the rows that methods see, and then the held-out ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps

import numpy as np
from numpy.random import Generator

from controlarm.core.arrays import Floats
from controlarm.core.truth import Sample


@dataclass(frozen=True, eq=False)
class Readings:
    """`x` is `(time, variable)`. Methods see its first `rows`, which alone give the mean and the spread."""

    x: Floats
    rows: int

    @property
    def mean(self) -> Floats:
        return np.asarray(self.x[: self.rows].mean(axis=0))

    @property
    def spread(self) -> Floats:
        seen = self.x[: self.rows]
        return np.asarray((seen - seen[0]).std(axis=0))  # exactly 0 for a constant

    @property
    def standard(self) -> Floats:
        """`x` in standard deviations from the mean."""
        return (self.x - self.mean) / np.where(self.spread > 0, self.spread, np.inf)

    @property
    def time(self) -> Floats:
        """Each row's number, as `(time, 1)`."""
        return np.arange(len(self.x), dtype=np.float64)[:, None]

    @property
    def variables(self) -> int:
        return self.x.shape[1]

    def plus(self, deviations: Floats) -> Floats:
        """`x` with these added, which are in each variable's standard deviations."""
        return self.x + self.spread * deviations


def of_readings(change: Callable[[Readings, float, Generator], Floats]) -> Callable[[Sample, float, Generator], Sample]:
    """A change of values as a change of samples. Held-out rows change too, so forecasts are tested on like data."""

    @wraps(change)
    def changed(sample: Sample, level: float, rng: Generator) -> Sample:
        rows, holdout = sample.series.rows, sample.holdout
        x = change(Readings(sample.x if holdout is None else np.vstack([sample.x, holdout]), rows), level, rng)
        return replace(sample, series=replace(sample.series, x=x[:rows]), holdout=None if holdout is None else x[rows:])

    return changed


def signs(rng: Generator, shape: int | tuple[int, ...]) -> Floats:
    return rng.choice([-1.0, 1.0], shape)

"""The mean and covariance of the lag windows of a set of rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from controlarm.core.arrays import Floats, Indices
from controlarm.methods.classical import rows
from controlarm.methods.classical.products import CHUNK, to_covariance, window_products


@dataclass(frozen=True, eq=False)
class Moments:
    """Of standardised variables; column `lag * K + k` is variable `k` at `lag`. `cov` divides by `rows`.

    A column that is constant on these rows has a covariance of exactly 0 with everything, itself included.
    """

    rows: int
    mean: Floats
    cov: Floats

    def about(self, mean: Floats) -> Floats:
        """Second moments about another mean, such as that of the rows that a model was fitted on."""
        shift = self.mean - mean
        return self.cov + shift[:, None] * shift


def window_moments(x: Floats, centre: Floats, gain: Floats, runs: Indices, depth: int) -> Moments:
    """The moments of the windows of `(x - centre) * gain` that end in these rows."""
    count = rows.size(runs)
    mean, cov = window_products(x, centre, gain, runs, depth)
    if to_covariance(mean, cov, count, x.shape[1]):
        return Moments(count, mean, cov)
    # A column is all but constant on these rows, or has a huge value at their edge: centre each column on its own.
    mean = sum(chunk.sum(axis=0) for chunk in _differences(x, gain, runs, depth)) / np.float64(count)
    centred = (chunk - mean for chunk in _differences(x, gain, runs, depth))
    cov = sum(chunk.T @ chunk for chunk in centred) / np.float64(count)
    first = (x[runs[0, 0] - np.arange(depth + 1)] - centre) * gain
    return Moments(count, mean + first.ravel(), cov)


def _differences(x: Floats, gain: Floats, runs: Indices, depth: int) -> Iterator[Floats]:
    """Chunks of scaled windows less the first of them, which makes a constant column exactly 0."""
    lags = np.arange(depth + 1)
    first = x[runs[0, 0] - lags]
    for start, stop in runs:
        for begin in range(start, stop, CHUNK):
            times = np.arange(begin, min(begin + CHUNK, stop))
            yield ((x[times[:, None] - lags] - first) * gain).reshape(len(times), -1)

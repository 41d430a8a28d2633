"""The mean and covariance of the lag windows of a set of rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from controlarm.core.arrays import Floats, Indices
from controlarm.methods.linear import rows
from controlarm.methods.linear.products import CHUNK, take_away, to_covariance, window_products


@dataclass(frozen=True, eq=False)
class Moments:
    """Of standardised variables; column `lag * K + k` is variable `k` at `lag`. `cov` divides by `rows`.

    A column that is constant on these rows has a covariance of exactly 0 with everything, itself included.
    """

    variables: int
    rows: int
    mean: Floats
    cov: Floats

    @cached_property
    def gram(self) -> Floats:
        """The covariance among the lagged columns."""
        return self.cov[self.variables :, self.variables :].copy()

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        """The eigenvalues of `gram`, rising, and its eigenvectors as columns."""
        return np.linalg.eigh(self.gram)

    def without(self, part: "Moments") -> "Moments | None":
        """The moments of the other rows, unless too many of their digits would be lost."""
        share, cov = part.rows / self.rows, np.empty_like(self.cov)
        if not take_away(self.mean, self.cov, part.mean, part.cov, share, cov):
            return None
        return Moments(self.variables, self.rows - part.rows, (self.mean - share * part.mean) / (1 - share), cov)

    def about(self, mean: Floats) -> Floats:
        """Second moments about another mean, such as that of the rows that a model was fitted on."""
        shift = self.mean - mean
        return self.cov + shift[:, None] * shift


def window_moments(x: Floats, centre: Floats, gain: Floats, runs: Indices, depth: int) -> Moments:
    """The moments of the windows of `(x - centre) * gain` that end in these rows."""
    count = rows.size(runs)
    mean, cov = window_products(x, centre, gain, runs, depth)
    if to_covariance(mean, cov, count, x.shape[1]):
        return Moments(x.shape[1], count, mean, cov)
    # A column is all but constant on these rows, or has a huge value at their edge: centre each column on its own.
    mean = sum((chunk.sum(axis=0) for chunk in _differences(x, gain, runs, depth)), np.zeros_like(mean)) / count
    centred = (chunk - mean for chunk in _differences(x, gain, runs, depth))
    cov = sum((chunk.T @ chunk for chunk in centred), np.zeros_like(cov)) / count
    first = (x[runs[0, 0] - np.arange(depth + 1)] - centre) * gain
    return Moments(x.shape[1], count, mean + first.ravel(), cov)


def _differences(x: Floats, gain: Floats, runs: Indices, depth: int) -> Iterator[Floats]:
    """Chunks of scaled windows less the first of them, which makes a constant column exactly 0."""
    lags = np.arange(depth + 1)
    first = x[runs[0, 0] - lags]
    for start, stop in runs:
        for begin in range(start, stop, CHUNK):
            times = np.arange(begin, min(begin + CHUNK, stop))
            yield ((x[times[:, None] - lags] - first) * gain).reshape(len(times), -1)

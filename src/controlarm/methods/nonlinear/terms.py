"""The terms that forward selection chooses from: each lagged column, bent copies of it, and products of two.

There are thousands, so they are never all formed. `against` gives one vector's inner product with each of them.
"""

from typing import NamedTuple

import numpy as np

from controlarm.core.arrays import Floats, Indices
from controlarm.core.kernels import kernel
from controlarm.methods.nonlinear.outcomes import Outcomes

LINEAR, BENT, PRODUCT = 0, 1, 2
STEPS, BUMPS = (0.15, 0.5, 0.85), (0.35, 0.65)  # where they lie, as quantiles
SHAPES = 3 + len(STEPS) + len(BUMPS)


class Terms(NamedTuple):
    """A column is `(lag - 1) * K + variable`. The terms are the shapes at each lag, and then the products."""

    shapes: Floats  # (time, shape × variable); the first shape is the variable itself
    factors: Floats  # (column, outcome)
    times: Indices  # of the outcomes
    first: Indices  # each term's column
    second: Indices  # a product's other column; else the same one
    family: Indices  # a product of a variable with itself, at any lags, counts as BENT

    @property
    def squared(self) -> "Terms":
        return self._replace(shapes=self.shapes**2, factors=self.factors**2)


def terms_of(outcomes: Outcomes) -> Terms:
    """All but two shapes are functions of a value's quantile, so that skew and heavy tails don't matter to them."""
    z, variables = outcomes.z, outcomes.z.shape[1]
    shapes, centred = np.empty((len(z), SHAPES, variables)), np.empty_like(z)
    _fill(z, np.argsort(z.T, axis=1), shapes, centred)
    columns = np.arange(outcomes.max_lag * variables)
    alone = np.repeat(columns.reshape(-1, variables), SHAPES, axis=0).ravel()
    first, second = np.nonzero(columns >= columns[:, None])
    bent = np.arange(len(alone)) // variables % SHAPES > 0
    family = np.concatenate([np.where(bent, BENT, LINEAR), np.where((first - second) % variables, PRODUCT, BENT)])
    sides = np.concatenate([alone, first]), np.concatenate([alone, second])
    return Terms(shapes.reshape(len(z), -1), outcomes.past(centred).T.copy(), outcomes.times, *sides, family)


@kernel()
def _fill(z: Floats, order: Indices, shapes: Floats, centred: Floats) -> None:
    """`centred` is each value's quantile less a half. Ties share their middle quantile."""
    rows = len(z)
    for k in range(z.shape[1]):
        start = 0
        while start < rows:
            stop, value = start + 1, z[order[k, start], k]
            while stop < rows and z[order[k, stop], k] == value:
                stop += 1
            quantile = (start + stop) / (2 * rows)
            u = 2 * quantile - 1
            for place in range(start, stop):
                t = order[k, place]
                centred[t, k] = u / 2
                shapes[t, 0, k], shapes[t, 1, k] = value, abs(value)
                shapes[t, 2, k] = u * (1 - u * u) * (1 - u * u) - 0.2 * u  # A wave: down, up, and down again.
                for i, knot in enumerate(STEPS):
                    shapes[t, 3 + i, k] = min(max(5 * (quantile - knot), -1.0), 1.0)
                for i, knot in enumerate(BUMPS):
                    shapes[t, 3 + len(STEPS) + i, k] = max(1 - ((quantile - knot) / 0.45) ** 2, 0.0) ** 2
            start = stop


@kernel()
def against(terms: Terms, vector: Floats, out: Floats) -> None:
    """Write each term's inner product with `vector`, which has a value for each outcome."""
    shapes, factors = terms.shapes, terms.factors
    columns, rows = factors.shape
    lags, done = columns * SHAPES // shapes.shape[1], columns * SHAPES
    shifted = np.zeros((lags, len(shapes)))
    for lag in range(lags):
        for i in range(rows):
            shifted[lag, terms.times[i] - lag - 1] = vector[i]
    np.dot(shifted, shapes, out[:done].reshape(lags, -1))
    height = max(16, columns // 24 * 4)  # The products are symmetric, so strips of their upper triangle are enough.
    weighted = np.empty((height, rows))
    for start in range(0, columns, height):
        strip = factors[start : start + height]
        for a in range(len(strip)):
            for i in range(rows):
                weighted[a, i] = vector[i] * strip[a, i]
        products = np.dot(weighted[: len(strip)], factors[start:].T)
        for a in range(len(strip)):
            for b in range(a, columns - start):
                out[done] = products[a, b]
                done += 1


@kernel()
def evaluate(terms: Terms, term: int, out: Floats) -> None:
    """Write one term's value at each outcome."""
    if term < terms.factors.shape[0] * SHAPES:
        lag, place = divmod(term, terms.shapes.shape[1])
        for i in range(len(out)):
            out[i] = terms.shapes[terms.times[i] - lag - 1, place]
    else:
        for i in range(len(out)):
            out[i] = terms.factors[terms.first[term], i] * terms.factors[terms.second[term], i]

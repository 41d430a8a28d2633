"""A vector autoregression by least squares, for the size of an edge and for a look at longer lags."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from controlarm.core.arrays import Floats, Indices, Mask

MOST_TERMS = 600
_MOST_CELLS = 20_000_000  # of the design; a longer series gives its latest rows


@dataclass(frozen=True, eq=False)
class Regression:
    """`weights` and their standard `errors` are `(term, outcome)`. The errors allow for noise of uneven size."""

    weights: Floats
    errors: Floats
    residuals: Floats

    @classmethod
    def of(cls, design: Floats, outcomes: Floats) -> Self:
        design, outcomes = design - design.mean(axis=0), outcomes - outcomes.mean(axis=0)
        solver = np.linalg.pinv(design.T @ design, 1e-12, hermitian=True) @ design.T
        weights = solver @ outcomes
        residuals = outcomes - design @ weights
        leverage = np.minimum(np.einsum("ct,tc->t", solver, design), 0.99)
        return cls(weights, np.sqrt(solver**2 @ (residuals**2 / (1 - leverage)[:, None])), residuals)


def lagged(x: Floats, rows: Indices, lags: int) -> Floats:
    """`(row, lag × variable)`: the past of each of `rows`, lag 1 first."""
    return x[rows[:, None] - np.arange(1, lags + 1)].reshape(len(rows), -1)


def latest(rows: Indices, terms: int) -> Indices:
    """As many of the last `rows` as a regression on this many terms can hold in memory."""
    return rows[-(_MOST_CELLS // terms) :]


def var_rows(ages: Indices, variables: int, lags: int) -> Indices | None:
    """The rows on which to fit a regression on all lags of all variables; None if it is too large for them."""
    terms = variables * lags
    rows = latest(np.flatnonzero(ages >= lags), terms)
    return rows if terms <= MOST_TERMS and len(rows) >= 2 * terms + 10 else None


def var_residuals(x: Floats, ages: Indices, lags: int) -> Floats | None:
    """What that regression leaves, with 0 in the rows that it can't use; None if it is too large."""
    if (rows := var_rows(ages, x.shape[1], lags)) is None:
        return None
    left = np.zeros(x.shape)
    left[rows] = Regression.of(lagged(x, rows, lags), x[rows]).residuals
    return left * (left.std(axis=0) > 1e-6 * x.std(axis=0))  # Rounding is no noise.


def clear_z(tests: int) -> float:
    """The z that chance passes in any of this many tests once in 200 data sets."""
    return float(-scipy.special.ndtri(0.0025 / max(tests, 1)))


def agreement(a: Floats, b: Floats) -> Floats:
    """The z of each column of `a` moving with each of `b`. It is at most √n for n coincidences, however rare."""
    return a.T @ b / np.sqrt((a**2).T @ b**2 + 1e-300)


def longer_lag(x: Floats, ages: Indices, pairs: Mask, lags: int, longest: int) -> tuple[int, int, int] | None:
    """The `(cause, effect, lag)` beyond `lags` that most clearly explains what those lags leave, if any does."""
    if longest <= lags or (left := var_residuals(x, ages, lags)) is None:
        return None
    beyond = range(lags + 1, longest + 1)
    z = np.abs([agreement(left[:-lag], left[lag:] * (ages[lag:, None] >= lag)) for lag in beyond]) * pairs
    index, cause, effect = np.unravel_index(z.argmax(), z.shape)
    return (int(cause), int(effect), beyond[index]) if z.max() > clear_z(len(z) * int(pairs.sum())) else None

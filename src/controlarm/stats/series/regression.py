"""A vector autoregression by least squares, for the size of an edge and for a look at longer lags."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from controlarm.core.arrays import Floats, Indices

MOST_TERMS = 1_500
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


def var_rows(ages: Indices, variables: int, lags: int) -> Indices | None:
    """The rows on which to fit a regression on all lags of all variables; None if it is too large for them."""
    terms = variables * lags
    rows = np.flatnonzero(ages >= lags)[-(_MOST_CELLS // terms) :]
    return rows if terms <= MOST_TERMS and len(rows) >= 2 * terms + 10 else None


def clear_z(tests: int) -> float:
    """The z that chance passes in any of this many tests once in 200 data sets."""
    return float(-ndtri(0.0025 / max(tests, 1)))


def agreement(a: Floats, b: Floats) -> Floats:
    """The z of each column of `a` moving with each of `b`. It is at most √n for n coincidences, however rare."""
    return a.T @ b / np.sqrt((a**2).T @ b**2 + 1e-300)


def longer_lag(x: Floats, ages: Indices, lags: int, longest: int) -> tuple[int, int, int] | None:
    """The `(cause, effect, lag)` beyond `lags` that most clearly explains what those lags leave, if any does."""
    variables = x.shape[1]
    if longest <= lags or (rows := var_rows(ages, variables, lags)) is None:
        return None
    left = np.zeros(x.shape)
    left[rows] = Regression.of(lagged(x, rows, lags), x[rows]).residuals
    z = np.zeros((longest - lags, variables, variables))
    for lag in range(lags + 1, longest + 1):
        later = rows[ages[rows] >= lag]
        z[lag - lags - 1] = np.abs(agreement(left[later - lag], left[later]))
    z *= 1 - np.eye(variables)
    beyond, cause, effect = np.unravel_index(z.argmax(), z.shape)
    clear = z.max() > clear_z(len(z) * variables * (variables - 1))
    return (int(cause), int(effect), int(beyond) + lags + 1) if clear else None

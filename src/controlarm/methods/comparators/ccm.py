"""Convergent cross mapping (Sugihara et al. 2012, cited by kEDM): an effect's recent values tell of its cause."""

import math

import numpy as np

from controlarm.core.arrays import Floats, Indices
from controlarm.core.errors import whole_number
from controlarm.core.kernels import kernel
from controlarm.core.scores import Scores
from controlarm.methods.comparators.neighbours import nearest
from controlarm.methods.linear.lagged import Lagged
from controlarm.methods.nonlinear.outcomes import Outcomes

LEAST_WEIGHT = 1e-6


def ccm(lagged: Lagged, dimension: int | None = None) -> Scores:
    """The correlation of the cause at each lag with its estimate from the effect, `(K, K, max_lag)`; 0 if negative.

    The effect's state is its last `dimension` values, by default `max_lag + 1`. The estimate is a weighted mean of the
    cause at the `dimension + 1` other times with the nearest states.
    """
    lags, variables = lagged.max_lag, lagged.series.variables
    dimension = lags + 1 if dimension is None else whole_number("dimension", dimension, 1)
    outcomes = Outcomes.of(lagged if dimension <= lags + 1 else Lagged(lagged.series, dimension - 1), "ccm", dimension)
    causes, values = outcomes.past(outcomes.z)[:, : lags * variables], np.zeros((variables, variables, lags))
    for effect in outcomes.targets:
        counted = outcomes.counted[effect]
        states = outcomes.z[outcomes.times[counted] - np.arange(dimension)[:, None], effect]
        actual = causes[counted]
        values[:, effect] = _skill(actual, _cross_map(states, actual)).reshape(lags, variables).T
    values[np.diag_indices(variables)] = 0.0
    return Scores(values, names=lagged.series.names, notes=outcomes.notes)


def _skill(actual: Floats, estimates: Floats) -> Floats:
    actual, estimates = actual - actual.mean(axis=0), estimates - estimates.mean(axis=0)
    squares = np.einsum("ij,ij->j", actual, actual) * np.einsum("ij,ij->j", estimates, estimates)
    spread = np.sqrt(np.where(squares > 1e-20, squares, np.inf))  # A constant has no correlation.
    return (np.einsum("ij,ij->j", actual, estimates) / spread).clip(0.0, 1.0)


@kernel(fastmath={"contract"})
def _cross_map(states: Floats, actual: Floats) -> Floats:
    """Estimates of each row of `actual` from the others. `states` is `(dimension, row)`."""
    dimension, rows = states.shape
    estimates, squares = np.zeros(actual.shape), np.empty(rows)
    found, least = np.arange(dimension + 1), np.empty(dimension + 1)
    for row in range(rows):
        for other in range(rows):
            squares[other] = 0.0
        for back in range(dimension):
            value = states[back, row]
            for other in range(rows):
                squares[other] += (states[back, other] - value) ** 2
        squares[row] = np.inf
        nearest(squares, _bound(squares, found), found, least)
        closest, total = max(math.sqrt(least[0]), LEAST_WEIGHT), 0.0
        for rank in range(dimension + 1):
            least[rank] = max(math.exp(-math.sqrt(least[rank]) / closest), LEAST_WEIGHT)
            total += least[rank]
        for rank, other in enumerate(found):
            weight = least[rank] / total
            for column in range(actual.shape[1]):
                estimates[row, column] += weight * actual[other, column]
    return estimates


@kernel(_nrt=False)
def _bound(squares: Floats, before: Indices) -> float:
    """The states that follow the last row's neighbours share most values with them, so they are near this row."""
    bound = 0.0
    for other in before:
        bound = max(bound, squares[(other + 1) % len(squares)])
    return bound

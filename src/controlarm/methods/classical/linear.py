"""From the coefficients of a linear model to its scores and its forecaster."""

from dataclasses import dataclass

import numpy as np

from controlarm.core.arrays import Floats, Indices
from controlarm.methods.classical.lagged import Lagged
from controlarm.methods.classical.moments import Moments


def by_lag(stacked: Floats) -> Floats:
    """`(lag × cause, effect)`, the order of a window's columns, as `(cause, effect, lag - 1)`."""
    variables = stacked.shape[1]
    return np.ascontiguousarray(stacked.reshape(-1, variables, variables).transpose(1, 2, 0))


@dataclass(frozen=True, eq=False)
class LinearModel:
    """A VAR on standardised variables, with `weights` as `(lag × cause, effect)`. Calling it forecasts."""

    weights: Floats
    intercept: Floats
    centre: Floats
    gain: Floats

    @classmethod
    def zero(cls, lagged: Lagged, lags: int) -> "LinearModel":
        variables = lagged.series.variables
        return cls(np.zeros((lags * variables, variables)), np.zeros(variables), *lagged.scaling)

    def put(self, targets: Indices, weights: Floats, fitted_on: Moments) -> None:
        """Set these targets' weights, and the intercepts that go with them."""
        self.weights[:, targets] = weights
        self.intercept[targets] = fitted_on.mean[targets] - fitted_on.mean[len(self.centre) :] @ weights

    @property
    def strengths(self) -> Floats:
        return by_lag(np.abs(self.weights))

    def __call__(self, x: Floats) -> Floats:
        """Row `t` predicts row `t + 1`, in the data's units. Rows before the first count as the mean."""
        z = (np.asarray(x, dtype=np.float64) - self.centre) * self.gain
        rows, variables = z.shape
        forecast = np.tile(self.intercept, (rows, 1))
        for back, weights in enumerate(self.weights.reshape(-1, variables, variables)[:rows]):
            forecast[back:] += z[: rows - back] @ weights
        return self.centre + forecast / np.where(self.gain > 0, self.gain, np.inf)

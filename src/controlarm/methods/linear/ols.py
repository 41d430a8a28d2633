"""Least squares of each variable on the lags of all."""

import numpy as np

from controlarm.core.arrays import Floats
from controlarm.core.scores import Scores
from controlarm.methods.linear.lagged import Lagged
from controlarm.methods.linear.linear import LeastSquares, LinearModel, by_lag
from controlarm.methods.linear.notes import Notes
from controlarm.methods.linear.tails import two_sided


def ols(lagged: Lagged) -> Scores:
    """Absolute coefficients on standardised variables, `(K, K, max_lag)`, with t-test p-values."""
    model, pvalues, notes = _fit(lagged, "ols", lagged.max_lag)
    return Scores(model.strengths, pvalues, names=lagged.series.names, notes=notes, forecaster=model)


def ols_lag1(lagged: Lagged) -> Scores:
    """The same with the first lag alone, `(K, K)`."""
    model, pvalues, notes = _fit(lagged, "ols-lag1", 1)
    return Scores(model.strengths[:, :, 0], pvalues[:, :, 0], names=lagged.series.names, notes=notes, forecaster=model)


def _fit(lagged: Lagged, method: str, lags: int) -> tuple[LinearModel, Floats, tuple[str, ...]]:
    variables = lagged.series.variables
    lagged.require_rows(method, lags, variables * lags + 1)
    model, notes = LinearModel.zero(lagged, lags), Notes(lagged)
    explained, left = np.zeros_like(model.weights), np.ones_like(model.weights)
    freedom = np.ones(model.weights.shape, dtype=np.int64)
    for group in lagged.groups:
        moments, targets = lagged.outcome_moments(group, lags), group.targets
        fit = LeastSquares.fit(moments, targets)
        model.put(targets, fit.weights, moments)
        explained[:, targets] = fit.weights**2 / np.where(fit.inverse.identified, fit.inverse.diagonal, np.inf)[:, None]
        left[:, targets], freedom[:, targets] = fit.left, fit.freedom
        notes.inspect(moments.cov, fit.tangled)
    pvalues = np.empty_like(explained)
    two_sided(explained.ravel(), left.ravel(), freedom.ravel(), pvalues.ravel())
    return model, by_lag(pvalues), notes.sentences()

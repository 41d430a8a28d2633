"""Ridge regression of each variable on the lags of all."""

from collections.abc import Sequence

import numpy as np

from controlarm.core.arrays import Floats
from controlarm.core.scores import Scores
from controlarm.methods.linear.algebra import FRAGILE
from controlarm.methods.linear.lagged import Lagged
from controlarm.methods.linear.tuning import Folds, Penalties, Problem, tuned_regression

PER_ROW = np.geomspace(1e2, 1e-5, 22)


def ridge(
    lagged: Lagged,
    penalties: Penalties = None,
    validation: str = "episodes",
    split: Sequence[float] = (0.75, 1.0),
    refit: float = 1.0,
) -> Scores:
    """Absolute coefficients on standardised variables, `(K, K, max_lag)`, minimising ‖y − Xw‖² + penalty ‖w‖²."""
    return tuned_regression(Folds(lagged, "ridge", validation, split, refit), ridge_path, penalties, ridge_grid)


def ridge_grid(problems: list[Problem]) -> Floats:
    """No penalty zeroes Ridge, so these are multiples of the row count, the penalty that halves a lone coefficient."""
    return PER_ROW * max(problem.moments.rows for problem in problems)


def ridge_path(problem: Problem, penalties: Floats) -> Floats:
    gram, per_row = problem.gram, penalties / problem.moments.rows
    if len(per_row) == 1 and per_row[0] > FRAGILE * gram.diagonal().max():  # Well conditioned, whatever the columns.
        return np.linalg.solve(gram + per_row[0] * np.eye(len(gram)), problem.shared.T).T[None]
    values, vectors = problem.moments.spectrum
    real = values > len(values) * np.finfo(float).eps * values[-1]  # The other directions hold only rounding.
    rotated = (problem.shared @ vectors) * (real / (np.abs(values) + per_row[:, None]))[:, None, :]
    weights = (rotated.reshape(-1, len(values)) @ vectors.T).reshape(rotated.shape)
    return weights * (gram.diagonal() > 0)

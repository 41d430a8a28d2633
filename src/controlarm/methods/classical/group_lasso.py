"""The group Lasso: a lagged cause is in or out for all targets at once."""

from collections.abc import Sequence

import numpy as np

from controlarm.core.arrays import Floats
from controlarm.core.kernels import kernel
from controlarm.core.scores import Scores
from controlarm.methods.classical.lagged import Lagged
from controlarm.methods.classical.lasso import FRACTIONS, lasso_grid, lasso_path
from controlarm.methods.classical.tuning import Folds, Penalties, Problem, tuned_regression


def group_lasso(
    lagged: Lagged,
    penalties: Penalties = None,
    validation: str = "episodes",
    split: Sequence[float] = (0.75, 1.0),
    refit: float = 1.0,
) -> Scores:
    """Absolute coefficients on standardised variables, `(K, K, max_lag)`, minimising ‖Y − XW‖² / 2n + penalty Σ‖W_c‖.

    Targets with different outcome rows share no design, so each then gets its own Lasso.
    """
    folds = Folds(lagged, "group-lasso", validation, split, refit)
    if len(lagged.groups) > 1:
        return tuned_regression(folds, lasso_path, penalties, lasso_grid)
    return tuned_regression(folds, _path, penalties, _grid)


def _grid(problems: list[Problem]) -> Floats:
    """Fractions of the least penalty that zeroes every coefficient."""
    return FRACTIONS * (np.linalg.norm(problems[0].shared, axis=0).max() * (1 + 1e-12) or 1.0)


def _path(problem: Problem, penalties: Floats) -> Floats:
    pull = problem.shared.T.copy()
    weights, path = np.zeros_like(pull), []
    for penalty in penalties:
        _descend(problem.gram, pull, weights, penalty, np.empty(pull.shape[1]))
        path.append(weights.T.copy())
    return np.array(path)


@kernel(fastmath={"contract", "reassoc"})
def _descend(gram: Floats, pull: Floats, weights: Floats, penalty: float, change: Floats) -> None:
    width, targets = pull.shape
    for _ in range(20_000):
        largest = 0.0
        for c in range(width):
            norm = moved = 0.0
            for t in range(targets):
                change[t] = pull[c, t] + gram[c, c] * weights[c, t]
                norm += change[t] ** 2
            shrink = (1.0 - penalty / np.sqrt(norm)) / gram[c, c] if norm > penalty**2 else 0.0
            for t in range(targets):
                new = shrink * change[t]
                change[t], weights[c, t] = new - weights[c, t], new
                moved += change[t] ** 2
            if moved > 0:
                largest = max(largest, moved)
                for other in range(width):
                    for t in range(targets):
                        pull[other, t] -= gram[c, other] * change[t]
        if largest < 1e-16:
            return

"""The group Lasso: a lagged cause is in or out for all targets at once.

Its solution is a Ridge fit in which column `c` has the penalty `1 / slack[c]`, and the slacks minimise a smooth convex
function. Descending on them takes a few sweeps where descending on the weights takes thousands, because each step
refits all the weights, however correlated the columns are.
"""

from collections.abc import Sequence

import numpy as np

from controlarm.core.arrays import Floats
from controlarm.core.kernels import kernel
from controlarm.core.scores import Scores
from controlarm.methods.linear.lagged import Lagged
from controlarm.methods.linear.lasso import FRACTIONS, lasso_grid, lasso_path
from controlarm.methods.linear.tuning import Folds, Penalties, Problem, tuned_regression

# How far a column's pull may be from the penalty, as a share of it. A path is only used to compare held-out errors.
FINAL_TOLERANCE, PATH_TOLERANCE = 1e-10, 1e-5
LEAST_FRACTION = 1e-10  # Of the zeroing penalty. Below this the slacks are lost in rounding, and the fit is OLS anyway.
SWEEPS, ROUNDS = 12, 500
# Of Newton's steps. Among many exact copies the lightest can cycle, and then the next is used. It can't be used from
# the start: that would change which copy gets the weight, and so protocol 1's numbers.
DAMPINGS = (1e-12, 1e-8, 1e-5)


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
    return FRACTIONS * (np.linalg.norm(problems[0].shared, axis=0).max() or 1.0)


def _path(problem: Problem, penalties: Floats) -> Floats:
    """`state` has a row for each column: its covariances with what the Ridge fit leaves of the columns and targets."""
    width = len(problem.gram)
    state, slack = np.hstack([problem.gram, problem.shared.T]), np.zeros(width)
    tolerance = FINAL_TOLERANCE if len(penalties) == 1 else PATH_TOLERANCE
    weights, scratch = np.empty((len(penalties), *problem.shared.shape)), np.empty(state.shape[1])
    dampings = list(DAMPINGS)
    for index, penalty in enumerate(np.maximum(penalties, LEAST_FRACTION * _grid([problem])[0])):
        while not _solve(state, slack, penalty, tolerance, dampings[0], scratch):
            if not (dampings := dampings[1:]):
                raise ArithmeticError("the group Lasso did not converge: its columns are too nearly dependent.")
        weights[index] = state[:, width:].T * slack
    return weights


def _solve(state: Floats, slack: Floats, penalty: float, tolerance: float, damping: float, scratch: Floats) -> bool:
    for _ in range(ROUNDS):
        if _descend(state, slack, penalty, tolerance, scratch):
            return True
        _newton_step(state, slack, penalty, damping, scratch)
    return False


def _newton_step(state: Floats, slack: Floats, penalty: float, damping: float, scratch: Floats) -> None:
    """Slide along the valleys that near copies make, as far as the first slack that reaches 0."""
    chosen = np.flatnonzero(slack)
    products = state[chosen, len(slack) :] @ state[chosen, len(slack) :].T
    hessian = state[np.ix_(chosen, chosen)] * products
    step = np.linalg.solve(hessian + damping * np.diag(hessian.diagonal()), (products.diagonal() - penalty**2) / 2)
    step /= max(1.0, (-step / slack[chosen]).max(initial=0.0))
    for place in np.argsort(-step):  # Rises first: a column's copy takes over before the column lets go.
        _shift(state, slack, chosen[place], max(step[place], -slack[chosen[place]]), scratch)


@kernel(fastmath={"contract"})
def _descend(state: Floats, slack: Floats, penalty: float, tolerance: float, scratch: Floats) -> bool:
    """Set each slack in turn so that its column's pull equals the penalty, or to 0. True once none needs to move."""
    width = len(slack)
    for _ in range(SWEEPS):
        settled = True
        for c in range(width):
            pull = 0.0
            for target in range(width, state.shape[1]):
                pull += state[c, target] ** 2
            excess = np.sqrt(pull) / penalty - 1.0
            if excess > tolerance or (excess < -tolerance and slack[c] > 0):
                _shift(state, slack, c, max(excess / state[c, c], -slack[c]), scratch)
                settled = False
        if settled:
            return True
    return False


@kernel(fastmath={"contract"})
def _shift(state: Floats, slack: Floats, column: int, step: float, scratch: Floats) -> None:
    """Change one slack, and refit by the Sherman-Morrison formula."""
    slack[column] += step
    share = step / (1.0 + step * state[column, column])
    for i in range(len(scratch)):
        scratch[i] = state[column, i]
    for c in range(len(state)):
        slope = share * scratch[c]
        for i in range(len(scratch)):
            state[c, i] -= slope * scratch[i]

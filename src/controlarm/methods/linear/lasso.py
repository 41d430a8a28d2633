"""The Lasso of each variable on the lags of all, solved exactly by following its piecewise linear path."""

from collections.abc import Sequence

import numpy as np

from controlarm.core.arrays import Floats, Indices
from controlarm.core.kernels import kernel
from controlarm.core.scores import Scores
from controlarm.methods.linear.algebra import DEPENDENT, plain
from controlarm.methods.linear.lagged import Lagged
from controlarm.methods.linear.lasso_bounds import screened_errors
from controlarm.methods.linear.tuning import Folds, Penalties, Problem, tuned_regression
from controlarm.methods.nonlinear.spline_basis import extend, remove

FRACTIONS = np.geomspace(1, 1e-3, 20)


def lasso(
    lagged: Lagged,
    penalties: Penalties = None,
    validation: str = "episodes",
    split: Sequence[float] = (0.75, 1.0),
    refit: float = 1.0,
) -> Scores:
    """Absolute coefficients on standardised variables, `(K, K, max_lag)`, minimising ‖y − Xw‖² / 2n + penalty ‖w‖₁."""
    folds = Folds(lagged, "lasso", validation, split, refit)
    return tuned_regression(folds, lasso_path, penalties, lasso_grid, screened_errors)


def lasso_grid(problems: list[Problem]) -> Floats:
    """Fractions of the least penalty that zeroes every coefficient."""
    return FRACTIONS * (max(np.abs(problem.shared).max() for problem in problems) or 1.0)


def lasso_path(problem: Problem, penalties: Floats) -> Floats:
    targets, width = problem.shared.shape
    weights = np.zeros((len(penalties), targets, width))
    loads, mix = np.empty((width, width + 1)), np.empty((width, width))
    vectors, chosen = np.empty((6, width)), np.empty(width, dtype=np.int64)
    for target in range(targets):
        if not _follow(problem.gram, problem.shared[target], penalties, weights, target, loads, mix, vectors, chosen):
            raise ArithmeticError("the Lasso path did not end: its columns are too nearly dependent.")
    return weights


@kernel(fastmath={"contract"})
def _follow(
    gram: Floats,
    shared: Floats,
    penalties: Floats,
    out: Floats,
    target: int,
    loads: Floats,
    mix: Floats,
    vectors: Floats,
    chosen: Indices,
) -> bool:
    """Lower the penalty from one kink to the next, where a column joins the chosen ones or a weight reaches 0.

    `pull` is each column's covariance with the residual, which is ± the penalty on chosen columns. As the penalty
    falls by 1, `pull` falls by `slope` and `weight` grows by `speed`. The last column of `loads` carries the signs.
    """
    width = len(shared)
    pull, slope, weight, speed, barred, scratch = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4], vectors[5]
    penalty, size, done = penalties[0], plain(0), 0
    for c in range(width):
        pull[c], slope[c], barred[c] = shared[c], 0.0, 0.0
        penalty = max(penalty, abs(shared[c]))
    for _ in range(50 * width + 50):
        step, joins = _next_to_join(pull, slope, barred, penalty, scratch)
        leaves = -1
        for k in range(size):
            if speed[k] * pull[chosen[k]] < 0 and abs(weight[k]) < step * abs(speed[k]):
                step, leaves = abs(weight[k] / speed[k]), k
        while penalty - step <= penalties[done]:
            for k in range(size):
                out[done, target, chosen[k]] = weight[k] + (penalty - penalties[done]) * speed[k]
            done += 1
            if done == len(penalties):
                return True
        penalty -= step
        for c in range(width):
            pull[c] -= step * slope[c]
        for k in range(size):
            weight[k] += step * speed[k]
        if leaves < 0:
            barred[joins] = np.inf
            for c in range(width):
                loads[size, c] = gram[joins, c]
            loads[size, width] = np.sign(pull[joins])
            floor = DEPENDENT * gram[joins, joins]
            if extend(loads, mix, size, width + 1, joins, floor, scratch) <= floor:
                continue  # It adds nothing to the chosen columns, and stays barred until one of them leaves.
            chosen[size], weight[size], speed[size] = joins, 0.0, 0.0
            first, size = size, size + 1
        else:
            remove(loads, mix, chosen, size, width + 1, leaves)
            first, size = plain(0), size - 1
            for c in range(width):
                slope[c] = speed[c] = barred[c] = 0.0
            for k in range(size):
                weight[k], barred[chosen[k]] = weight[k + (k >= leaves)], np.inf
        for k in range(first, size):
            along = loads[k, width]
            for c in range(width):
                slope[c] += along * loads[k, c]
            for i in range(k + 1):
                speed[i] += along * mix[k, i]
    return False


@kernel(fastmath={"contract"})
def _next_to_join(pull: Floats, slope: Floats, barred: Floats, penalty: float, steps: Floats) -> tuple[float, int]:
    """How far the penalty can fall before another column's pull reaches it, and that column."""
    for c in range(len(pull)):
        # The pull is headed for this side: it is where it would end up if the penalty fell to 0.
        side = 1.0 if pull[c] > penalty * slope[c] else -1.0
        closing = 1.0 - side * slope[c]
        steps[c] = (max(penalty - side * pull[c], 0.0) / closing if closing > 1e-9 else np.inf) + barred[c]
    step, column = penalty, 0
    for c in range(len(pull)):
        if steps[c] < step:
            step, column = steps[c], c
    return step, column

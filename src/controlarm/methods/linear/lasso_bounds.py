"""Proving that the Lasso's small penalties predict worse than a larger one, without solving for them exactly.

The exact path costs the cube of the number of chosen columns, so its dense end takes nearly all of the time. There, a
few steps of ADMM for all targets at once give weights `w` near the solution `w*`. With `G` the columns' covariance, `r`
a subgradient of the objective at `w`, and `E` the held-out error, convexity gives

    E(w*) ≥ E(w) − ‖∇E(w)‖ ‖r‖,  in the norm of G⁻¹.

A penalty whose bound lies above an exact error can't be the best. So the choice is the one that the whole path gives.
"""

import numpy as np

from controlarm.core.arrays import Floats
from controlarm.methods.linear.tuning import Path, Problem, held_out_errors

FEWEST_COLUMNS = 200  # With fewer, the whole path is as quick.
DENSE = 0.3  # The share of non-zero weights from which exact solutions are no longer cheap.
LEAST_EIGENVALUE = 1e-6  # of the largest. Below it, rounding could spoil the bound.
STEPS, ROUNDS = 3, 12


def screened_errors(problem: Problem, held: Floats, path: Path, grid: Floats) -> Floats:
    """Each penalty's held-out error, or infinity where it is proved not to be the least."""
    if len(problem.gram) < FEWEST_COLUMNS:
        return held_out_errors(problem, held, path, grid)
    values, _ = problem.moments.spectrum
    if values[0] <= LEAST_EIGENVALUE * values[-1]:
        return held_out_errors(problem, held, path, grid)
    bounds, errors = _Bounds(problem, held), np.full(len(grid), np.inf)
    for solved in range(1, len(grid) + 1):
        weights = path(problem, grid[solved - 1 : solved])[0]
        errors[solved - 1], _ = bounds.error(weights)
        if errors[solved - 1] > errors.min() or np.count_nonzero(weights) > DENSE * weights.size:
            break
    for last in range(len(grid), solved, -1):
        if not bounds.exceeds(grid[last - 1], errors.min()):
            errors[:last] = held_out_errors(problem, held, path, grid[:last])
            break
    return errors


class _Bounds:
    """Ask for the smallest penalty first: it starts from least squares, and each later one from the last."""

    def __init__(self, problem: Problem, held: Floats) -> None:
        first, (values, vectors) = problem.moments.variables, problem.moments.spectrum
        self._gram, self._shared = problem.gram, problem.shared
        self._held_gram, self._held_shared = held[first:, first:].copy(), held[problem.targets, first:]
        self._whiten, self._stiffness = vectors / np.sqrt(values), float(np.exp(np.log(values).mean()))
        # The bound holds for any weights, so they are found in single precision.
        single, rotated = vectors.astype(np.float32), self._shared @ vectors
        self._shrink = single * (self._stiffness / (values + self._stiffness)).astype(np.float32) @ single.T
        self._weights, self._ridge = (
            (rotated / (values + add)).astype(np.float32) @ single.T for add in (0, self._stiffness)
        )
        self._dual = np.zeros_like(self._weights)

    def error(self, weights: Floats) -> tuple[float, Floats]:
        """The held-out error less that of the empty model, and its gradient."""
        half = weights @ self._held_gram - self._held_shared
        return float(np.vdot(weights, half - self._held_shared)), 2 * half

    def exceeds(self, penalty: float, error: float) -> bool:
        """Whether the solution at this penalty is sure to have a larger held-out error."""
        reach = np.float32(penalty / self._stiffness)
        for _ in range(ROUNDS):
            for _ in range(STEPS):
                free = self._ridge + (self._weights - self._dual) @ self._shrink + self._dual
                self._dual = free.clip(-reach, reach)
                self._weights = free - self._dual
            if self._least_error(self._weights.astype(np.float64), penalty) > error + 1e-8 * (1 + abs(error)):
                return True
        return False

    def _least_error(self, weights: Floats, penalty: float) -> float:
        (error, gradient), pull = self.error(weights), self._shared - weights @ self._gram
        subgradient = np.where(weights == 0, pull.clip(-penalty, penalty), penalty * np.sign(weights)) - pull
        steepness, distance = (np.linalg.norm(rows @ self._whiten, axis=1) for rows in (gradient, subgradient))
        return error - float(steepness @ distance)

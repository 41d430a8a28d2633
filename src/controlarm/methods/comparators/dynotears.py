"""DYNOTEARS (Pamfil et al. 2020): a sparse structural VAR whose same-time edges form no cycle."""

from collections.abc import Iterable

import numpy as np

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.core.errors import real_number
from controlarm.core.scores import Scores
from controlarm.methods.comparators.acyclic_lasso import Solution, acyclic_lasso
from controlarm.methods.comparators.structural import as_lagged, reduced_form, structural_scores
from controlarm.methods.linear.tuning import Folds, Penalties, Problem, describe_choice, given_penalties

FRACTIONS = np.geomspace(1, 1e-5, 26)  # Far down, as strong same-time edges make the top of the grid high.
PATIENCE = 6  # Smaller penalties tried after the best so far. They are the slowest to solve.


def dynotears(
    x: Floats,
    max_lag: int,
    *,
    episode: Indices | None = None,
    intervened: Mask | None = None,
    penalties: Penalties = None,
    lag0_ratio: float = 1.0,
) -> Scores:
    """Absolute weights, `(K, K, max_lag)`, before any threshold.

    The penalty is the paper's λ_A, and `lag0_ratio` times it is λ_W. The columns keep their scales, because the
    direction of same-time edges depends on them.
    """
    ratio, lagged = real_number("lag0_ratio", lag0_ratio), as_lagged(x, max_lag, episode, intervened)
    folds = Folds(lagged, "dynotears", "episodes", (0.75, 1.0), 1.0)
    gain = np.tile(lagged.scaling[1], lagged.max_lag + 1)
    spread = 1 / np.where(gain > 0, gain, 1)
    grid = None if penalties is None else given_penalties(penalties)
    tuned = grid is None or len(grid) > 1
    covs, homes = _stack(folds.refits(tuned), spread, x.shape[1])
    if grid is None:
        grid = FRACTIONS * _emptying_penalty(covs, homes, ratio)
    errors, unfinished = _held_out_errors(folds, spread, grid, ratio) if tuned else (np.zeros(1), 0)
    best = int(np.argmin(errors))
    solution = acyclic_lasso(covs, homes, grid[best], ratio * grid[best])

    at_edge = tuned and bool(solution.weights.any()) and best in (0, len(grid) - 1)
    notes: tuple[str, ...] = (describe_choice("Penalty", grid, best, at_edge),) if tuned else ()
    forecaster = reduced_form(lagged, solution.weights * spread[:, None] / spread[: len(homes)])
    notes += _remarks(solution, unfinished) + folds.notes.sentences()
    return structural_scores(solution.weights, forecaster, notes, at_edge)


def _stack(problems: Iterable[Problem], spread: Floats, variables: int) -> tuple[Floats, Indices]:
    """The problems' covariances in the data's units, and for each effect the place of its own, or −1."""
    covs, homes = [], np.full(variables, -1)
    for place, problem in enumerate(problems):
        covs.append(problem.moments.cov * spread * spread[:, None])
        homes[problem.targets] = place
    return np.array(covs), homes


def _emptying_penalty(covs: Floats, homes: Indices, ratio: float) -> float:
    """The least penalty that zeroes every weight."""
    effects = np.flatnonzero(homes >= 0)
    pulls = np.abs(covs[homes[effects], effects])
    pulls[np.arange(len(effects)), effects] = 0
    pulls[:, : len(homes)] /= ratio
    return float(pulls.max() * (1 + 1e-12) or 1.0)


def _held_out_errors(folds: Folds, spread: Floats, grid: Floats, ratio: float) -> tuple[Floats, int]:
    """Each penalty's squared error in predicting each variable from its causes, and how many fits didn't converge."""
    folds.require_held_out()
    variables = folds.lagged.series.variables
    problems, held = zip(*folds.tuning(), strict=True)
    covs, homes = _stack(problems, spread, variables)
    errors, unfinished = np.full(len(grid), np.inf), 0
    for place, penalty in enumerate(grid):
        solution = acyclic_lasso(covs, homes, penalty, ratio * penalty)
        unfinished += not solution.converged
        residual = (np.eye(len(spread), variables) - solution.weights) * spread[:, None]
        parts = (residual[:, problem.targets] for problem in problems)
        errors[place] = sum(np.vdot(part, products @ part) for part, products in zip(parts, held, strict=True))
        if place - np.argmin(errors) >= PATIENCE and errors[place] > errors.min():
            break
    return errors, unfinished


def _remarks(solution: Solution, unfinished: int) -> tuple[str, ...]:
    fault = "a same-time cycle is left" if solution.settled else "its weights were still moving"
    found = (
        (not solution.weights.any(), "The penalty leaves no edge: every score is 0."),
        (
            not solution.converged,
            f"The fit did not converge ({fault}), so its scores are approximate. "
            "Raise the penalty, or drop columns that others all but determine.",
        ),
        (unfinished, f"In tuning, {unfinished} of the fits did not converge, so the penalty may not be the best."),
    )
    return tuple(sentence for applies, sentence in found if applies)

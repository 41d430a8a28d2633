"""Pairwise transfer entropy, by the nearest-neighbour estimator of Kraskov, Stögbauer and Grassberger."""

import numpy as np

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.core.errors import whole_number
from controlarm.core.kernels import kernel
from controlarm.core.scores import Scores
from controlarm.methods.comparators.neighbours import nearest
from controlarm.methods.linear.lagged import Lagged
from controlarm.methods.nonlinear.outcomes import Outcomes

JITTER = 1e-10  # In standard deviations. The estimator needs distances that never tie.


def transfer_entropy(lagged: Lagged, seed: int, neighbours: int = 4) -> Scores:
    """What the cause's last `max_lag` values tell of the effect beyond its own, in nats, `(K, K)`; 0 if negative."""
    neighbours = whole_number("neighbours", neighbours, 1)
    outcomes = Outcomes.of(lagged, "transfer-entropy", neighbours)
    z = outcomes.z + JITTER * np.random.default_rng(seed).standard_normal(outcomes.z.shape)
    windows = np.ascontiguousarray(z.T[:, outcomes.times - np.arange(lagged.max_lag + 1)[:, None]])
    harmonic = np.concatenate([[0.0], np.cumsum(1 / np.arange(1, len(outcomes.times)))])  # ψ(n + 1), but for a constant
    causes = np.flatnonzero(lagged.scaling[1])
    totals = _totals(windows, outcomes.counted, causes, outcomes.targets, neighbours, harmonic)
    values = totals / np.maximum(outcomes.counted.sum(axis=1), 1)
    return Scores(np.maximum(values, 0.0), names=lagged.series.names, notes=outcomes.notes)


@kernel()
def _totals(
    windows: Floats, counted: Mask, causes: Indices, effects: Indices, neighbours: int, harmonic: Floats
) -> Floats:
    """Each pair's local transfer entropies, summed. `windows` is `(variable, lag, row)`, from lag 0."""
    variables, _, rows = windows.shape
    totals, pasts = np.zeros((variables, variables)), np.empty((variables, rows))
    own, with_now, joint = np.empty(rows), np.empty(rows), np.empty(rows)
    found, least = np.empty(neighbours, dtype=np.int64), np.empty(neighbours)
    for row in range(rows):
        _distances(windows, row, pasts)
        for effect in effects:
            if not counted[effect, row]:
                continue
            now = windows[effect, 0, row]
            for other in range(rows):
                own[other] = pasts[effect, other] if counted[effect, other] else np.inf
                with_now[other] = max(own[other], abs(windows[effect, 0, other] - now))
            for cause in causes:
                if cause == effect:
                    continue
                for other in range(rows):
                    joint[other] = max(with_now[other], pasts[cause, other])
                nearest(joint, np.inf, found, least)
                radius, in_own, in_now, in_cause = least[-1], 0, 0, 0
                for other in range(rows):
                    in_own += own[other] < radius
                    in_now += with_now[other] < radius
                    in_cause += max(own[other], pasts[cause, other]) < radius
                local = harmonic[neighbours - 1] + harmonic[in_own] - harmonic[in_now] - harmonic[in_cause]
                totals[cause, effect] += local
    return totals


@kernel()
def _distances(windows: Floats, row: int, pasts: Floats) -> None:
    """How far each variable's past at each row is from its past at `row`: the largest difference over the lags."""
    for variable in range(len(windows)):
        for other in range(pasts.shape[1]):
            pasts[variable, other] = 0.0
        for lag in range(1, windows.shape[1]):
            value = windows[variable, lag, row]
            for other in range(pasts.shape[1]):
                pasts[variable, other] = max(pasts[variable, other], abs(windows[variable, lag, other] - value))
        pasts[variable, row] = np.inf  # A row is not its own neighbour.

"""DYNOTEARS's problem: a Lasso of each variable on the others and on all lags, with no cycle at lag 0.

Cycles are measured by h(W) = tr exp(W ∘ W) − K, and priced ever higher until none is left. The price takes the place
of α + ρh in the paper's augmented Lagrangian, so both have the same stationary points. To one effect's weights it is a
ridge penalty on each cause that the effect already reaches, which suits coordinate descent on cross-products.
"""

from dataclasses import dataclass

import numpy as np

from controlarm.core.arrays import Floats, Indices
from controlarm.core.kernels import kernel

ACYCLIC = 1e-8  # The h that counts as no cycle.
PRICES = np.geomspace(1e-3, 1e17, 41)  # In units of the mean variance.
SWEEPS_A_PRICE, LAST_SWEEPS = 200, 20_000
SETTLED = 1e-6  # The largest change of a standardised weight in a sweep.


@dataclass(frozen=True, eq=False)
class Solution:
    """`weights` is `(lag × cause, effect)`, from lag 0. `cycles` is h."""

    weights: Floats
    cycles: float
    settled: bool

    @property
    def converged(self) -> bool:
        return self.settled and self.cycles <= ACYCLIC


def acyclic_lasso(covs: Floats, homes: Indices, penalty: float, lag0_penalty: float) -> Solution:
    """Solve for effects whose windows have the covariance `covs[homes[effect]]`. A home of −1 means no cause."""
    variables, width = len(homes), covs.shape[1]
    penalties = np.where(np.arange(width) < variables, lag0_penalty, penalty)
    weights, pulls = np.zeros((variables, width)), covs[homes, np.arange(variables)]
    unit = covs[0].diagonal().mean()
    for price in PRICES * unit:
        cycles, settled = _descend(covs, homes, penalties, price, weights, pulls, SWEEPS_A_PRICE)
        if cycles <= ACYCLIC and not settled:
            cycles, settled = _descend(covs, homes, penalties, price, weights, pulls, LAST_SWEEPS)
        if cycles <= ACYCLIC:
            break
    return Solution(weights.T, cycles, settled)


@kernel(fastmath={"contract"})
def _descend(
    covs: Floats, homes: Indices, penalties: Floats, price: float, weights: Floats, pulls: Floats, sweeps: int
) -> tuple[float, bool]:
    """Sweep over `(effect, column)` weights, keeping `pulls`, each column's covariance with each effect's residual.

    Returns h, and whether the weights have settled.
    """
    variables, width = weights.shape
    reach, work = np.zeros(width), np.empty((2, variables))
    cycles = 0.0
    for _ in range(sweeps):
        cycles = moved = 0.0
        for effect in range(variables):
            if homes[effect] < 0:
                continue
            cov, weight, pull = covs[homes[effect]], weights[effect], pulls[effect]
            _reach(weights, effect, reach, work[0], work[1])
            cycles += reach[effect]
            for c in range(width):
                if c == effect or cov[c, c] == 0:
                    continue
                alone = pull[c] + cov[c, c] * weight[c]
                shrunk = np.sign(alone) * max(abs(alone) - penalties[c], 0.0)
                change = shrunk / (cov[c, c] + 2 * price * reach[c]) - weight[c]
                if change != 0:
                    weight[c] += change
                    moved = max(moved, change**2 * cov[c, c] / cov[effect, effect])
                    for other in range(width):
                        pull[other] -= change * cov[c, other]
        if moved < SETTLED**2:
            return cycles, True
    return cycles, False


@kernel(fastmath={"contract", "reassoc"})
def _reach(weights: Floats, source: int, reach: Floats, term: Floats, following: Floats) -> None:
    """Row `source` of exp(W ∘ W) − I, by its series: the weight of all same-time paths to each variable."""
    variables = len(term)
    for k in range(variables):
        reach[k], term[k] = 0.0, k == source
    for length in range(1, 200):
        growing = False
        for effect in range(variables):
            total = 0.0
            for cause in range(variables):
                total += term[cause] * weights[effect, cause] ** 2
            following[effect] = total / length
            reach[effect] += following[effect]
            growing |= following[effect] > 1e-8 * reach[effect]  # Relative, as a high price magnifies faint paths.
        if not growing:
            return
        term, following = following, term

"""An autoregression opened up for change: terms that act within one step, and weights and noise that vary in time."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from controlarm.core.arrays import Floats, Mask
from controlarm.core.truth import Truth
from controlarm.scenarios.systems.autoregression import BURN_IN, LINEAR, Autoregression, Terms, spectral_radius

PHASES = 20


@dataclass(frozen=True, eq=False)
class Equations:
    """The `rows` that methods see fall into `PHASES` equal phases, and any later rows belong to the last.

    `strength` is `(phase, term)`, and multiplies the weights. `loudness` is `(row, variable)`, and multiplies the
    noise. Terms of lag 0 act after all others, in the order given, so a cause's own must come before its effect's.
    """

    system: Autoregression
    rows: int
    strength: Floats
    loudness: Floats

    @classmethod
    def of(cls, system: Autoregression, rows: int, holdout: int) -> Self:
        """Equations that give just what `system` gives."""
        return cls(system, rows, np.ones((PHASES, len(system.terms))), np.ones((rows + holdout, system.variables)))

    @property
    def terms(self) -> Terms:
        return self.system.terms

    @property
    def lagged_edges(self) -> Mask:
        """Which terms lead from one observed variable to another, at a later row."""
        cause = self.terms["cause"]
        return np.asarray((cause != self.terms["effect"]) & (cause < self.system.variables) & (self.terms["lag"] > 0))

    @property
    def truth(self) -> Truth:
        """Every edge that acts in any phase."""
        now = self.terms["lag"] == 0
        lagged = replace(self.system, terms=self.terms[~now]).truth
        same_time = np.zeros(lagged.shape, bool)
        same_time[self.terms["cause"][now], self.terms["effect"][now]] = True
        return replace(lagged, same_time=same_time if now.any() else None)

    @property
    def radius(self) -> float:
        """The largest spectral radius of the linear terms in any phase. Under 1, the system is stable."""
        k = self.system.variables
        linear = (self.terms["shape"] == LINEAR) & (self.terms["cause"] < k)
        terms, radii = self.terms[linear], []
        for strength in np.unique(self.strength[:, linear], axis=0):
            weights = np.zeros((k, k, self.system.lags + 1))
            np.add.at(weights, (terms["cause"], terms["effect"], terms["lag"]), terms["weight"] * strength)
            onward = np.linalg.inv(np.eye(k) - weights[:, :, 0])  # where a push spreads to within its step
            radii.append(spectral_radius(np.einsum("cml,me->cel", weights[:, :, 1:], onward)))
        return max(radii)

    def with_terms(self, more: Terms, strength: Floats | float = 1.0) -> Self:
        """With these terms too."""
        return replace(
            self,
            system=replace(self.system, terms=np.concatenate([self.terms, more])),
            strength=np.hstack([self.strength, np.broadcast_to(strength, (PHASES, len(more)))]),
        )

    def trajectory(self, rng: Generator) -> Floats:
        """All rows, the held-out ones too. The burn-in belongs to the first phase."""
        lags, k, length = self.system.lags, self.system.variables, len(self.loudness)
        x = self.system.shocks(rng, BURN_IN + length)
        x[-length:, :k] *= self.loudness
        order = np.argsort(self.terms["lag"] == 0, kind="stable")
        starts = [lags, *(lags + BURN_IN + np.arange(1, PHASES) * self.rows // PHASES)]
        for start, stop, strength in zip(starts, [*starts[1:], len(x)], self.strength, strict=True):
            terms = self.terms.copy()
            terms["weight"] *= strength
            replace(self.system, terms=terms[order]).advance(x[start - lags : stop])
        return np.ascontiguousarray(x[-length:, :k])

"""The process in which each value is a sum of lagged terms, plus Gaussian noise."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from controlarm.core.arrays import Floats, Mask
from controlarm.core.kernels import kernel
from controlarm.core.truth import Truth
from controlarm.scenarios.systems.process import (
    BUMP,
    CLIP,
    LINEAR,
    PRODUCT,
    SQUARE,
    TANH,
    Terms,
    spectral_radius,
    terms,
)

BURN_IN = 300
PAPER_NOISE = 0.1
PHASES = 20


@dataclass(frozen=True, eq=False)
class Intervention:
    """After each ordinary update the `target` is set to the next of `values`, or has it added if `soft`."""

    target: int
    values: Floats
    soft: bool = False


@dataclass(frozen=True, eq=False)
class Autoregression:
    """Terms among `variables` observed variables and, numbered after them, `hidden` ones that are pure noise."""

    terms: Terms
    variables: int
    noise: float
    hidden: int = 0

    @classmethod
    def linear(cls, weights: Floats, noise: float = PAPER_NOISE) -> Self:
        """The vector autoregression with these `(cause, effect, lag - 1)` weights."""
        cause, effect, lag = np.nonzero(weights)
        return cls(terms(cause, effect, lag + 1, weights[cause, effect, lag]), len(weights), noise)

    def coupled(self, coupling: float) -> Self:
        """With the terms between different variables multiplied by `coupling`."""
        scaled = self.terms.copy()
        scaled["weight"][scaled["cause"] != scaled["effect"]] *= coupling
        return replace(self, terms=scaled)

    @cached_property
    def lags(self) -> int:
        return int(self.terms["lag"].max())

    @cached_property
    def truth(self) -> Truth:
        direct = self._observed[self._observed["cause"] != self._observed["effect"]]
        by_lag = np.zeros((self.variables, self.variables, self._observed["lag"].max()), bool)
        for cause in ("cause", "partner"):
            by_lag[direct[cause], direct["effect"], direct["lag"] - 1] = True
        return Truth.from_lags(by_lag)

    @property
    def weights(self) -> Floats:
        """The linear terms among the observed variables, `(cause, effect, lag - 1)`."""
        linear = self._observed[self._observed["shape"] == LINEAR]
        weights = np.zeros((self.variables, self.variables, linear["lag"].max()))
        weights[linear["cause"], linear["effect"], linear["lag"] - 1] = linear["weight"]
        return weights

    @property
    def stable(self) -> bool:
        # Every other shape is bounded, so the linear terms decide.
        weights = self.weights
        # Absolute weights that sum to under 1 into each variable settle it without eigenvalues.
        return bool(np.abs(weights).sum(axis=(0, 2)).max() < 1) or spectral_radius(weights) < 1

    def shows_graph(self, x: Floats) -> bool:
        squared = self.terms["cause"][self.terms["shape"] == SQUARE]
        return bool(((np.abs(x[:, squared]) < CLIP).mean(axis=0) > 0.5).all())

    def trajectory(
        self, rng: Generator, rows: int, burn_in: int = BURN_IN, intervention: Intervention | None = None
    ) -> Floats:
        """Start from zeros and drop `burn_in` steps. An intervention has a value for each step, those included."""
        x = self.shocks(rng, burn_in + rows)
        self.advance(x, intervention)
        return np.ascontiguousarray(x[-rows:, : self.variables])

    def shocks(self, rng: Generator, steps: int) -> Floats:
        """`lags` rows of zeros to start from, and then the noise of each step."""
        x = np.zeros((self.lags + steps, self.variables + self.hidden))
        rng.standard_normal(out=x[self.lags :])
        x *= self.noise
        return x

    def advance(self, x: Floats, intervention: Intervention | None = None) -> None:
        """Turn `shocks` into values, in place."""
        done = intervention or Intervention(-1, np.empty(0))
        _step_through(x, self.terms, self.lags, done.target, done.values, done.soft)

    @cached_property
    def _observed(self) -> Terms:
        return self.terms[self.terms["cause"] < self.variables]


@dataclass(frozen=True, eq=False)
class Equations:
    """An autoregression opened up for violations: terms within one step, and weights and noise that vary in time.

    The `rows` that methods see fall into `PHASES` equal phases, and any later rows belong to the last.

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


@kernel()
def _step_through(x: Floats, terms: Any, lags: int, target: int, values: Floats, soft: bool) -> None:
    for t in range(lags, len(x)):
        for term in terms:
            v = x[t - term.lag, term.cause]
            if term.shape == TANH:
                v = np.tanh(v / term.scale)
            elif term.shape == BUMP:
                v = 2 * np.exp(-v * v / 2) - 1
            elif term.shape == SQUARE:
                v = min(v * v, CLIP * CLIP)
            elif term.shape == PRODUCT:
                v = np.tanh(v) * np.tanh(x[t - term.lag, term.partner])
            x[t, term.effect] += term.weight * v
        if target >= 0:
            x[t, target] = values[t - lags] + (x[t, target] if soft else 0.0)

"""The process behind every discrete-time system: each value is a sum of lagged terms, plus Gaussian noise."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from controlarm.core.arrays import Floats
from controlarm.core.truth import Truth

BURN_IN = 300
PAPER_NOISE = 0.1
CLIP = 10.0

# What a term does to its cause v: v; tanh(v); 2 exp(−v²/2) − 1; clip(v, ±CLIP)²; tanh(v) tanh(its partner).
LINEAR, TANH, BUMP, SQUARE, PRODUCT = range(5)

Terms = NDArray[np.void]
_TERM = np.dtype(
    [(name, "i8") for name in ("cause", "partner", "effect", "lag", "shape")] + [("weight", "f8"), ("scale", "f8")]
)


def terms(
    cause: ArrayLike, effect: ArrayLike, lag: ArrayLike, weight: ArrayLike, shape: ArrayLike = LINEAR, **more: ArrayLike
) -> Terms:
    """Terms `weight * shape(cause)`. `more` may give the `scale` inside a tanh, or a product's `partner`."""
    fields = {"cause": cause, "effect": effect, "lag": lag, "weight": weight, "shape": shape}
    fields |= {"partner": cause, "scale": 1.0} | more
    built = np.empty(np.broadcast(*fields.values()).size, _TERM)
    for name, values in fields.items():
        built[name] = values
    return built


def self_terms(variables: int, weight: ArrayLike) -> Terms:
    return terms(np.arange(variables), np.arange(variables), 1, weight)


def spectral_radius(weights: Floats) -> float:
    """That of the companion matrix of `(cause, effect, lag - 1)` weights."""
    k, _, lags = weights.shape
    companion = np.eye(k * lags, k=-k)
    companion[:k] = weights.transpose(1, 2, 0).reshape(k, -1)
    return float(np.abs(np.linalg.eigvals(companion)).max())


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
        from controlarm.scenarios.systems.stepping import step_through

        done = intervention or Intervention(-1, np.empty(0))
        step_through(x, self.terms, self.lags, done.target, done.values, done.soft)

    @cached_property
    def _observed(self) -> Terms:
        return self.terms[self.terms["cause"] < self.variables]

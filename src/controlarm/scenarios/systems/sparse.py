"""Sparse random graphs with unit noise, in which each edge has one lag and one shape."""

import numpy as np
from numpy.random import Generator

from controlarm.core.errors import real_number
from controlarm.scenarios.systems.autoregression import (
    BUMP,
    LINEAR,
    PRODUCT,
    SQUARE,
    TANH,
    Autoregression,
    Terms,
    self_terms,
    terms,
)
from controlarm.scenarios.systems.graphs import random_pairs, signed_uniform
from controlarm.scenarios.systems.process import Setting


def causeme_linear(rng: Generator, setting: Setting, density: float | None = None) -> Autoregression:
    return _sparse(rng, setting, _causeme_density(setting, density), 0.5, (0.2, 0.5), (LINEAR,))


def causeme_nonlinear(rng: Generator, setting: Setting, density: float | None = None) -> Autoregression:
    return _sparse(rng, setting, _causeme_density(setting, density), 0.4, (0.2, 0.4), (LINEAR, SQUARE))


def additive(rng: Generator, setting: Setting, density: float = 0.2) -> Autoregression:
    return _sparse(rng, setting, density, 0.4, (0.4, 0.8), (TANH, BUMP))


def product(rng: Generator, setting: Setting) -> Autoregression:
    k = setting.variables
    return Autoregression(np.concatenate([self_terms(k, 0.4), _products(rng, k)]), k, 1.0).coupled(setting.coupling)


def blend(rng: Generator, setting: Setting, nonlinearity: float = 0.5) -> Autoregression:
    """`product` with its weights times s, and linear edges from the same parents with theirs times 1 − s."""
    k, share = setting.variables, real_number("nonlinearity", nonlinearity, 1, zero=True)
    products = _products(rng, k)
    products["weight"] *= share
    linear = [
        terms(products[parent], np.arange(k), 1, (1 - share) * signed_uniform(rng, 0.2, 0.5, k))
        for parent in ("cause", "partner")
    ]
    return Autoregression(np.concatenate([self_terms(k, 0.4), products, *linear]), k, 1.0).coupled(setting.coupling)


def _products(rng: Generator, k: int) -> Terms:
    first, second = (rng.random((k, k)) + np.eye(k)).argsort(axis=0)[:2]  # The diagonal sorts last.
    return terms(first, np.arange(k), 1, signed_uniform(rng, 0.8, 1.2, k), PRODUCT, partner=second)


def _sparse(
    rng: Generator, setting: Setting, density: float, own: float, weights: tuple[float, float], shapes: tuple[int, ...]
) -> Autoregression:
    k = setting.variables
    cause, effect = random_pairs(rng, k, density)
    n = len(cause)
    edges = terms(cause, effect, rng.integers(1, 4, n), signed_uniform(rng, *weights, n), rng.choice(shapes, n))
    return Autoregression(np.concatenate([self_terms(k, own), edges]), k, 1.0).coupled(setting.coupling)


def _causeme_density(setting: Setting, density: float | None) -> float:
    """The paper's 0.3, 0.2 and 0.15 at 5, 10 and 20 variables. Beyond them, about three parents each, as at 20."""
    if density is not None:
        return density
    k = setting.variables
    return float(np.interp(k, (5, 10, 20), (0.3, 0.2, 0.15))) if k <= 20 else 3 / k

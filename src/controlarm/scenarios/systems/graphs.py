"""The random graphs and weights that several systems draw."""

import numpy as np
from numpy.random import Generator

from controlarm.core.arrays import Floats, Indices
from controlarm.core.errors import real_number
from controlarm.scenarios.systems.autoregression import spectral_radius


def signed_uniform(rng: Generator, low: float, high: float, size: int | tuple[int, ...]) -> Floats:
    """U(low, high) with a fair random sign."""
    return np.copysign(rng.uniform(low, high, size), rng.random(size) - 0.5)


def random_pairs(rng: Generator, variables: int, density: float) -> tuple[Indices, Indices]:
    """Causes and effects: each ordered pair of different variables, with probability `density`."""
    chosen = rng.random((variables, variables)) < real_number("density", density, 1)
    np.fill_diagonal(chosen, False)
    cause, effect = np.nonzero(chosen)
    return cause, effect


def some_pairs(rng: Generator, variables: int, parents: float) -> tuple[Indices, Indices]:
    """Causes and effects: random pairs of different variables, so many that a variable has `parents` on average."""
    cells = np.flatnonzero(~np.eye(variables, dtype=bool))
    edges = round(real_number("parents", parents, variables - 1) * variables)
    cause, effect = np.divmod(rng.permutation(cells)[:edges], variables)
    return cause, effect


def shares(effect: Indices, weights: Floats) -> Floats:
    """The edges' weights, divided so that those into one variable sum to under 1 in size however large they are."""
    return weights / (1 + np.bincount(effect, np.abs(weights))[effect])


def sparse_matrix(rng: Generator, variables: int, density: float) -> Floats:
    """One lag of weights: a diagonal of U(0.3, 0.6), and the share `density` of the other cells ±U(0.2, 0.5)."""
    cells = np.flatnonzero(~np.eye(variables, dtype=bool))
    # The nudge keeps a product such as 0.15 × 380 from falling just short of a whole number.
    edges = int(real_number("density", density, 1) * len(cells) + 1e-9)
    weights = np.diag(rng.uniform(0.3, 0.6, variables))
    weights.flat[rng.permutation(cells)[:edges]] = signed_uniform(rng, 0.2, 0.5, edges)
    return weights[:, :, None]


def capped(weights: Floats, radius: float = 0.85) -> Floats:
    """Multiplied once by `radius` / ρ, if their spectral radius ρ is larger. With several lags ρ falls by less."""
    return weights * (radius / max(radius, spectral_radius(weights)))

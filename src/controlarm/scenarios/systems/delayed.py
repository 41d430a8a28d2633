"""Two edges at long lags, 0 → 1 and 2 → 3, among variables that otherwise only follow themselves."""

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from numpy.random import Generator

from controlarm.core.errors import InputError, real_number
from controlarm.scenarios.systems.autoregression import TANH, Autoregression, Terms, self_terms, terms
from controlarm.scenarios.systems.process import Setting

_SELF, _NOISE = 0.35, 0.08
_EDGES = ((0, 2), (1, 3), (3, 4))  # causes, effects, lags


def delayed(
    rng: Generator, setting: Setting, nonlinearity: float | None = None, tanh_weight: float | None = None
) -> Autoregression:
    """`nonlinearity` bends the edges from straight (0) to a tanh (1) at a constant strength.

    `tanh_weight` makes them that multiple of tanh(x), which at this noise is almost straight.
    """
    if nonlinearity is not None and tanh_weight is not None:
        raise InputError("nonlinearity and tanh_weight each set the shape of the two edges. Give one of them.")
    if nonlinearity is not None:
        edges = _bent(real_number("nonlinearity", nonlinearity, 1, zero=True))
    elif tanh_weight is not None:
        edges = terms(*_EDGES, real_number("tanh_weight", tanh_weight), TANH)
    else:
        edges = terms(*_EDGES, 0.65)
    every = np.concatenate([self_terms(setting.variables, _SELF), edges])
    return Autoregression(every, setting.variables, _NOISE).coupled(setting.coupling)


def _bent(share: float) -> Terms:
    """0.55 c ((1 − s) x + s σ tanh(x / σ)), where c restores σ, the spread of the Gaussian cause x."""
    spread = _NOISE / np.sqrt(1 - _SELF**2)
    z, mass = hermegauss(40)
    weight = 0.55 / np.sqrt(np.average(((1 - share) * z + share * np.tanh(z)) ** 2, weights=mass))
    straight = terms(*_EDGES, weight * (1 - share))
    return np.concatenate([straight, terms(*_EDGES, weight * share * spread, TANH, scale=spread)])

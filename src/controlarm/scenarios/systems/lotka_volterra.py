"""Lotka–Volterra competition from one generation to the next, in Ricker's form, in a noisy environment.

Abundances are in units of their equilibrium. Each species holds itself back more than all its competitors do together,
which is the classical condition for all of them to coexist.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from controlarm.core.arrays import Floats
from controlarm.core.kernels import kernel
from controlarm.scenarios.systems.autoregression import terms
from controlarm.scenarios.systems.graphs import shares, some_pairs
from controlarm.scenarios.systems.process import Setting
from controlarm.scenarios.systems.recurrence import LAGS, Recurrence, truth_of

NOISE = 0.3  # of the logarithm of a generation's growth


def lotka_volterra(rng: Generator, setting: Setting, parents: float = 2.0) -> Recurrence:
    k = setting.variables
    cause, effect = some_pairs(rng, k, parents)
    edges = terms(cause, effect, 1, shares(effect, setting.coupling * rng.uniform(0.3, 0.9, len(cause))))
    return Recurrence(truth_of(edges, k), _environment, partial(_advance, edges, rng.uniform(0.3, 0.8, k)))


def _environment(rng: Generator, shape: tuple[int, int]) -> Floats:
    return rng.lognormal(0, NOISE, shape)


@kernel()
def _advance(edges: Any, rates: Floats, x: Floats) -> None:
    room = np.empty(len(rates))
    for t in range(LAGS, len(x)):
        for j in range(len(rates)):
            room[j] = 1 - x[t - 1, j]
        for edge in edges:
            room[edge.effect] += edge.weight * (1 - x[t - 1, edge.cause])
        for j in range(len(rates)):
            x[t, j] *= x[t - 1, j] * np.exp(rates[j] * room[j])

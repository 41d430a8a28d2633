"""Coupled logistic maps. Each variable moves to a weighted mean of its own map and its parents', so stays in (0, 1)."""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from controlarm.core.arrays import Floats
from controlarm.core.errors import InputError, real_number
from controlarm.core.kernels import kernel
from controlarm.scenarios.systems.autoregression import Terms, terms
from controlarm.scenarios.systems.graphs import shares, some_pairs
from controlarm.scenarios.systems.process import Setting
from controlarm.scenarios.systems.recurrence import LAGS, Recurrence, truth_of

_ONSET_OF_CHAOS = 3.57


def logistic_maps(rng: Generator, setting: Setting, parents: float = 2.0, growth: float = 3.9) -> Recurrence:
    if real_number("growth", growth, 4) < _ONSET_OF_CHAOS:
        raise InputError(f"growth must be from {_ONSET_OF_CHAOS} to 4, not {growth:g}: below that no map is chaotic.")
    cause, effect = some_pairs(rng, setting.variables, parents)
    weights = shares(effect, setting.coupling * rng.uniform(0.05, 0.15, len(cause)))
    return coupled_maps(terms(cause, effect, 1, weights), setting.variables, float(growth))


def coupled_maps(edges: Terms, variables: int, growth: float) -> Recurrence:
    """Only the start is random."""
    return Recurrence(truth_of(edges, variables), Generator.random, partial(_advance, edges, growth))


@kernel()
def _advance(edges: Any, growth: float, x: Floats) -> None:
    mapped = np.empty(x.shape[1])
    for t in range(LAGS, len(x)):
        for j in range(x.shape[1]):
            x[t, j] = mapped[j] = growth * x[t - 1, j] * (1 - x[t - 1, j])
        for edge in edges:
            x[t, edge.effect] += edge.weight * (mapped[edge.cause] - mapped[edge.effect])

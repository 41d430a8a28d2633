"""Poisson counts whose log rate is linear in log(1 + count) of earlier rows.

The weights into a variable, its own included, sum to under 1 in size, so a large count can't feed a larger one.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from controlarm.core.arrays import Floats
from controlarm.core.kernels import kernel
from controlarm.scenarios.systems.autoregression import terms
from controlarm.scenarios.systems.graphs import shares, signed_uniform, some_pairs
from controlarm.scenarios.systems.process import Setting
from controlarm.scenarios.systems.recurrence import LAGS, Recurrence, truth_of

RATE = 2.0  # a variable's rate while every count that it follows equals this
OWN_WEIGHT = 0.3


def counts(rng: Generator, setting: Setting, parents: float = 2.0) -> Recurrence:
    cause, effect = some_pairs(rng, setting.variables, parents)
    weights = (1 - OWN_WEIGHT) * shares(effect, setting.coupling * signed_uniform(rng, 0.3, 0.9, len(cause)))
    edges = terms(cause, effect, rng.integers(1, LAGS + 1, len(cause)), weights)
    return Recurrence(truth_of(edges, setting.variables), Generator.random, partial(_advance, edges))


@kernel()
def _advance(edges: Any, x: Floats) -> None:
    drive = np.empty(x.shape[1])
    for t in range(LAGS, len(x)):
        for j in range(len(drive)):
            drive[j] = OWN_WEIGHT * np.log((1 + x[t - 1, j]) / (1 + RATE))
        for edge in edges:
            drive[edge.effect] += edge.weight * np.log((1 + x[t - edge.lag, edge.cause]) / (1 + RATE))
        for j in range(len(drive)):
            x[t, j] = poisson_quantile(x[t, j], RATE * np.exp(drive[j]))


@kernel()
def poisson_quantile(share: float, rate: float) -> int:
    """The smallest count at which the distribution function reaches `share`. For rates of up to several hundred."""
    count, probability = 0, np.exp(-rate)
    while share > probability > 0:
        share -= probability
        count += 1
        probability *= rate / count
    return count

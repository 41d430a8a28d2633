"""Gene regulation. A gene's product decays, and is made in random bursts at a rate that its regulators multiply.

Each regulator's factor follows a Hill curve between 1 − |weight| and 1 + |weight|, so levels stay positive and their
means bounded. A positive weight activates, and a negative one represses.
"""

from functools import partial
from typing import Any

from numpy.random import Generator

from controlarm.core.arrays import Floats, Indices
from controlarm.core.kernels import kernel
from controlarm.scenarios.systems.autoregression import Terms, terms
from controlarm.scenarios.systems.graphs import signed_uniform, some_pairs
from controlarm.scenarios.systems.process import Setting
from controlarm.scenarios.systems.recurrence import LAGS, Recurrence, truth_of

DECAY = 0.5  # the share of a product that goes in one step


def genes(rng: Generator, setting: Setting, parents: float = 2.0) -> Recurrence:
    cause, effect = some_pairs(rng, setting.variables, parents)
    n = len(cause)
    weights = setting.coupling * signed_uniform(rng, 1, 3, n)
    lags, thresholds = rng.integers(1, LAGS + 1, n), rng.uniform(0.5, 1.2, n)
    edges = terms(cause, effect, lags, weights / (1 + abs(weights)), scale=thresholds)
    return regulation(edges, rng.integers(2, 5, n), setting.variables)


def regulation(edges: Terms, steepness: Indices, variables: int) -> Recurrence:
    """An edge's `scale` is the level at which its regulator has half its effect. `steepness` is Hill's coefficient."""
    return Recurrence(truth_of(edges, variables), Generator.standard_exponential, partial(_advance, edges, steepness))


@kernel()
def _advance(edges: Any, steepness: Indices, x: Floats) -> None:
    for t in range(LAGS, len(x)):
        for index, edge in enumerate(edges):
            free = 1 / (1 + (x[t - edge.lag, edge.cause] / edge.scale) ** steepness[index])
            x[t, edge.effect] *= 1 + edge.weight * (1 - 2 * free)
        for j in range(x.shape[1]):
            x[t, j] = (1 - DECAY) * x[t - 1, j] + DECAY * x[t, j]

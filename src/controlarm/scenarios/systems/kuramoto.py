"""Kuramoto oscillators in discrete time. Only the sine of each phase is recorded, so the graph has no lags."""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from controlarm.core.arrays import Floats
from controlarm.core.kernels import kernel
from controlarm.core.truth import Truth
from controlarm.scenarios.systems.autoregression import Terms, terms
from controlarm.scenarios.systems.graphs import some_pairs
from controlarm.scenarios.systems.process import Setting
from controlarm.scenarios.systems.recurrence import LAGS, Recurrence, truth_of

NOISE = 0.3  # in radians a step


def kuramoto(rng: Generator, setting: Setting, parents: float = 2.0) -> Recurrence:
    cause, effect = some_pairs(rng, setting.variables, parents)
    edges = terms(cause, effect, 1, setting.coupling * rng.uniform(0.05, 0.15, len(cause)))
    return oscillators(edges, rng.uniform(0.5, 1.5, setting.variables))


def oscillators(edges: Terms, frequencies: Floats) -> Recurrence:
    truth = Truth(truth_of(edges, len(frequencies)).edges)
    return Recurrence(truth, Generator.standard_normal, partial(_advance, edges, frequencies), np.sin)


@kernel()
def _advance(edges: Any, frequencies: Floats, phase: Floats) -> None:
    for t in range(LAGS, len(phase)):
        for j in range(len(frequencies)):
            phase[t, j] = phase[t - 1, j] + frequencies[j] + NOISE * phase[t, j]
        for edge in edges:
            phase[t, edge.effect] += edge.weight * np.sin(phase[t - 1, edge.cause] - phase[t - 1, edge.effect])

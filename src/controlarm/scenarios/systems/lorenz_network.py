"""A network of Lorenz-63 attractors. Each parent's x pulls its child's x towards itself, and only x is recorded."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from controlarm.core.arrays import Floats
from controlarm.core.kernels import kernel
from controlarm.core.truth import Truth
from controlarm.scenarios.systems.autoregression import Terms, terms
from controlarm.scenarios.systems.graphs import some_pairs
from controlarm.scenarios.systems.lorenz import STEP
from controlarm.scenarios.systems.process import Setting

_BURN_IN, _STEPS_A_ROW = 500, 5


@dataclass(frozen=True, eq=False)
class Network:
    """The graph is that of the differential equations, so it has no lags."""

    truth: Truth
    edges: Terms

    @property
    def stable(self) -> bool:
        """Whether a step of Euler's method moves no x past those that pull on it."""
        return bool(STEP * (10 + np.bincount(self.edges["effect"], self.edges["weight"]).max()) < 1)

    def trajectory(self, rng: Generator, rows: int) -> Floats:
        x = np.empty((rows, len(self.truth.edges)))
        _euler(self.edges, 1 + rng.standard_normal((3, x.shape[1])), x)
        return x

    def shows_graph(self, x: Floats) -> bool:
        return len(x) < 20 or bool((np.ptp(x[len(x) // 2 :], axis=0) > 1e-3).all())


def lorenz63_network(rng: Generator, setting: Setting, parents: float = 1.5) -> Network:
    cause, effect = some_pairs(rng, setting.variables, parents)
    graph = np.zeros((setting.variables,) * 2, bool)
    graph[cause, effect] = True
    return Network(Truth(graph), terms(cause, effect, 0, setting.coupling * rng.uniform(0.5, 1.5, len(cause))))


@kernel()
def _euler(edges: Any, state: Floats, out: Floats) -> None:
    x, y, z = state[0], state[1], state[2]
    pull = np.empty(len(x))
    for row in range(len(out)):
        for _ in range(_STEPS_A_ROW if row else _BURN_IN):
            pull[:] = 0.0
            for edge in edges:
                pull[edge.effect] += edge.weight * (x[edge.cause] - x[edge.effect])
            for i in range(len(x)):
                dx, dy, dz = 10 * (y[i] - x[i]) + pull[i], x[i] * (28 - z[i]) - y[i], x[i] * y[i] - 8 / 3 * z[i]
                x[i], y[i], z[i] = x[i] + STEP * dx, y[i] + STEP * dy, z[i] + STEP * dz
        for i in range(len(x)):
            out[row, i] = x[i]

"""The paper's linear vector autoregressions."""

import numpy as np
from numpy.random import Generator

from controlarm.scenarios.systems.autoregression import Autoregression
from controlarm.scenarios.systems.graphs import capped, signed_uniform, sparse_matrix
from controlarm.scenarios.systems.process import Setting


def chain(rng: Generator, setting: Setting) -> Autoregression:
    weights = 0.5 * np.eye(setting.variables) + 0.4 * np.eye(setting.variables, k=1)
    return Autoregression.linear(weights[:, :, None]).coupled(setting.coupling)


def fork(rng: Generator, setting: Setting) -> Autoregression:
    weights = 0.5 * np.eye(setting.variables)
    weights[0, 1:] = rng.uniform(0.2, 0.4, setting.variables - 1)
    return Autoregression.linear(weights[:, :, None]).coupled(setting.coupling)


def random(rng: Generator, setting: Setting, density: float = 0.3) -> Autoregression:
    weights = capped(sparse_matrix(rng, setting.variables, density), 0.95)
    return Autoregression.linear(weights).coupled(setting.coupling)


def var2(rng: Generator, setting: Setting) -> Autoregression:
    first = capped(0.6 * sparse_matrix(rng, setting.variables, 0.3), 0.7)
    second = capped(0.3 * sparse_matrix(rng, setting.variables, 0.2), 0.3)
    return Autoregression.linear(capped(np.dstack([first, second]))).coupled(setting.coupling)


def block(rng: Generator, setting: Setting) -> Autoregression:
    k = setting.variables
    members = max(2, k // 4)
    weights = np.zeros((k, k, 5))
    for lag in (1, 3, 5):
        causes, effects = rng.permutation(k)[:members], rng.permutation(k)[:members]
        weights[causes[:, None], effects, lag - 1] = 0.45 * np.outer(*signed_uniform(rng, 0.6, 1, (2, members)))
    weights[np.arange(k), np.arange(k)] = (0.25, 0, 0, 0, 0)
    return Autoregression.linear(capped(weights)).coupled(setting.coupling)


def intervention_var(rng: Generator, setting: Setting) -> Autoregression:
    k = setting.variables
    weights = signed_uniform(rng, 0.1, 0.25, (k, k, 3)) * (rng.random((k, k, 3)) < 0.2 / 3)
    weights[np.arange(k), np.arange(k)] = rng.uniform(0.2, 0.4, (k, 3))
    return Autoregression.linear(capped(weights)).coupled(setting.coupling)

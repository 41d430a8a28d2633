"""A sparse VAR with unobserved common causes, which only interventions can tell from edges.

A hidden cause reaches one variable first, and a second one or two steps later, so the first helps to predict the
second as if it were its cause. Setting the first variable cuts it off from the hidden cause, and the false edge goes.
"""

import numpy as np
from numpy.random import Generator

from controlarm.scenarios.systems.autoregression import PAPER_NOISE, Autoregression, self_terms, terms
from controlarm.scenarios.systems.graphs import random_pairs, signed_uniform
from controlarm.scenarios.systems.process import Setting

_HIDDEN_EACH = 2


def hidden_cause(rng: Generator, setting: Setting, density: float = 0.15) -> Autoregression:
    k = setting.variables
    cause, effect = random_pairs(rng, k, density)
    # A false edge gets a regression weight of about 0.22, and the true ones are drawn to match.
    weights = setting.coupling * signed_uniform(rng, 0.15, 0.3, len(cause))
    direct = terms(cause, effect, rng.integers(1, 3, len(cause)), weights)

    order = rng.random((k, k)) + np.eye(k)
    order[cause, effect] += 1
    first, second = np.nonzero((order.argsort(axis=1).argsort(axis=1) < _HIDDEN_EACH) & (order < 1))
    hidden = k + np.arange(len(first))
    early = terms(hidden, first, 1, 1.0)
    late_weights = setting.coupling * signed_uniform(rng, 0.8, 1.2, len(hidden))
    late = terms(hidden, second, rng.integers(2, 4, len(hidden)), late_weights)

    every = np.concatenate([self_terms(k, rng.uniform(0.2, 0.4, k)), direct, early, late])
    return Autoregression(every, k, PAPER_NOISE, len(hidden))

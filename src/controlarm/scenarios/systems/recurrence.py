"""A process that computes each row from earlier ones by a rule of its own, and is stable by that rule's form."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from controlarm.core.arrays import Floats
from controlarm.core.truth import Truth
from controlarm.scenarios.systems.autoregression import BURN_IN, Terms

LAGS = 3  # how far back a rule may look


@dataclass(frozen=True, eq=False)
class Recurrence:
    """`shocks(rng, shape)` draws the random input of every cell, and `advance(x)` turns those into states, in place.

    `advance` leaves the first `LAGS` rows as they are, so their shocks are the start. `observe` is what is recorded of
    a state. No draw is ever rejected.
    """

    truth: Truth
    shocks: Callable[[Generator, tuple[int, int]], Floats]
    advance: Callable[[Floats], None]
    observe: Callable[[Floats], Floats] = np.asarray
    stable: bool = True

    def trajectory(self, rng: Generator, rows: int) -> Floats:
        x = self.shocks(rng, (LAGS + BURN_IN + rows, len(self.truth.edges)))
        self.advance(x)
        return self.observe(x[-rows:])

    def shows_graph(self, x: Floats) -> bool:
        return True


def truth_of(edges: Terms, variables: int) -> Truth:
    by_lag = np.zeros((variables, variables, edges["lag"].max(initial=1)), bool)
    by_lag[edges["cause"], edges["effect"], edges["lag"] - 1] = True
    return Truth.from_lags(by_lag)

"""A chain whose arrows turn round halfway. Its graph is the union of the two."""

from dataclasses import dataclass

from numpy.random import Generator

from controlarm.core.arrays import Floats
from controlarm.core.truth import Truth
from controlarm.scenarios.systems.autoregression import BURN_IN, Autoregression
from controlarm.scenarios.systems.process import Setting
from controlarm.scenarios.systems.var import chain


@dataclass(frozen=True, eq=False)
class Reversal:
    """`forward`, a process of one lag, until the row `switch`; from there on, its transpose."""

    forward: Autoregression
    switch: int

    @property
    def truth(self) -> Truth:
        edges = self.forward.truth.edges
        return Truth.from_lags((edges | edges.T)[:, :, None])

    @property
    def stable(self) -> bool:
        return self.forward.stable

    def shows_graph(self, x: Floats) -> bool:
        return True

    def trajectory(self, rng: Generator, rows: int) -> Floats:
        x = self.forward.shocks(rng, BURN_IN + rows)
        last_forward = BURN_IN + self.switch
        self.forward.advance(x[: last_forward + 1])
        Autoregression.linear(self.forward.weights.transpose(1, 0, 2)).advance(x[last_forward:])
        return x[-rows:]


def regime(rng: Generator, setting: Setting) -> Reversal:
    return Reversal(chain(rng, setting), setting.rows // 2)

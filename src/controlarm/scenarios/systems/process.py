"""What every system is once drawn: a graph, and a way to make trajectories."""

from dataclasses import dataclass
from typing import Protocol

from numpy.random import Generator

from controlarm.core.arrays import Floats
from controlarm.core.truth import Truth


@dataclass(frozen=True)
class Setting:
    """What every system's drawing function is told. `coupling` multiplies the edges between different variables."""

    variables: int
    rows: int
    coupling: float


class Process(Protocol):
    @property
    def truth(self) -> Truth: ...

    @property
    def stable(self) -> bool:
        """False where the parameters alone show that trajectories grow without bound."""

    def trajectory(self, rng: Generator, rows: int) -> Floats:
        """`(rows, variables)` values. From equal generators, a longer trajectory starts with the shorter one."""

    def shows_graph(self, x: Floats) -> bool:
        """False where the finite trajectory `x` has run away to a state in which some edge no longer acts."""

"""A true graph, and data that comes with one."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.core.series import Series


@dataclass(frozen=True, eq=False)
class Truth:
    """A graph. It converts to and indexes like its `(cause, effect)` array of edges.

    `by_lag` is `(cause, effect, lag - 1)` where the lags are known. `excluded` marks pairs that count neither as
    edges nor as absent. Self-edges may be present; no metric counts them. `same_time` marks the edges that act
    within one step, which are not among `edges`.
    """

    edges: Mask
    by_lag: Mask | None = None
    excluded: Mask | None = None
    same_time: Mask | None = None

    @classmethod
    def from_lags(cls, by_lag: Mask) -> Self:
        return cls(np.asarray(by_lag.any(axis=2)), by_lag)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.edges.shape

    @property
    def known(self) -> Mask:
        """The pairs of different variables that are not excluded."""
        pairs = ~np.eye(len(self.edges), dtype=bool)
        return pairs if self.excluded is None else pairs & ~self.excluded

    @property
    def scored(self) -> Mask:
        """The pairs on which lagged scores are judged. A pair with a same-time edge is left out, both ways."""
        return self.known if self.same_time is None else self.known & ~self.same_time & ~self.same_time.T

    def select(self, columns: Indices) -> Self:
        """The graph among these variables, in this order."""
        block = np.ix_(columns, columns)
        return replace(
            self,
            edges=self.edges[block],
            by_lag=None if self.by_lag is None else self.by_lag[block],
            excluded=None if self.excluded is None else self.excluded[block],
            same_time=None if self.same_time is None else self.same_time[block],
        )

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.edges, dtype=dtype)

    def __getitem__(self, index: Any) -> Any:
        return self.edges[index]


@dataclass(frozen=True, eq=False)
class Sample:
    """A series with its graph. `holdout` is later rows that no method trains on; `redraws` counts unstable draws."""

    series: Series
    truth: Truth
    holdout: Floats | None = None
    redraws: int = 0

    @property
    def x(self) -> Floats:
        return self.series.x

    def select(self, columns: Indices) -> Self:
        """The same sample with its variables in this order."""
        return replace(
            self,
            series=self.series.select(columns),
            truth=self.truth.select(columns),
            holdout=None if self.holdout is None else np.ascontiguousarray(self.holdout[:, columns]),
        )

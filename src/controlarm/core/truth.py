"""A true graph, and data that comes with one."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.core.errors import InputError
from controlarm.core.series import Series

SAME_TIME_NOTE = (
    "A pair with a same-time edge is left out of every lagged metric, both ways, and same_time_auroc scores a method's "
    "lag0 on those edges. A lagged score for a path that runs through one still counts as a false edge."
)


@dataclass(frozen=True, eq=False)
class Truth:
    """A graph. It converts to and indexes like its `(cause, effect)` array of edges.

    Args:
        edges: `(cause, effect)`, true at each edge. Self-edges may be present; no metric counts them.
        by_lag: `(cause, effect, lag - 1)`, where the lags are known.
        excluded: The pairs that count neither as edges nor as absent.
        same_time: The edges that act within one step, which are not among `edges`.

    Attributes:
        scored: The pairs that a metric should count.
    """

    edges: Mask
    by_lag: Mask | None = None
    excluded: Mask | None = None
    same_time: Mask | None = None

    def __post_init__(self) -> None:
        for name in ("edges", "by_lag", "excluded", "same_time"):
            if name == "edges" or getattr(self, name) is not None:
                object.__setattr__(self, name, self._marks(name))

    def _marks(self, name: str) -> Mask:
        """This part as booleans, from any array that is non-zero where they are true."""
        cells, lagged = np.asarray(getattr(self, name)), name == "by_lag"
        fits = cells.ndim == 2 + lagged and cells.shape[:2] == (len(self.edges),) * 2
        if not fits or cells.dtype.kind not in "biuf" or (cells.dtype.kind == "f" and np.isnan(cells).any()):
            raise InputError(
                f"Truth.{name} must be a {'(K, K, lags)' if lagged else '(K, K)'} array of booleans or numbers, "
                f"without NaN. It has shape {cells.shape}, and holds {cells.dtype}."
            )
        return cells.astype(bool, copy=False)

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

    def among(self, columns: Indices) -> Self:
        """The graph as it is when only these variables are measured.

        A path through the others makes a pair neither an edge nor absent, unless it has an edge of its own.
        """
        links = self.edges.copy()
        for more in (self.excluded, self.same_time):
            links |= False if more is None else more
        through = np.zeros(self.shape, bool)
        for hidden in np.setdiff1d(np.arange(len(links)), columns):
            through |= np.outer((links | through)[:, hidden], (links | through)[hidden])
        through &= ~links
        np.fill_diagonal(through, False)
        return replace(self, excluded=through if self.excluded is None else through | self.excluded).select(columns)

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

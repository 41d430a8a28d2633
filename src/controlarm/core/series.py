"""A multivariate time series in episodes."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Self

import numpy as np

from controlarm.core.arrays import Floats, Indices, Mask

NEAR_MULTIPLE = 1e-4  # 1 − r² under which one column is another, to within 1% of its spread.


@lru_cache(16)
def default_names(variables: int) -> tuple[str, ...]:
    return tuple(f"x{index}" for index in range(variables))


@dataclass(frozen=True, eq=False)
class Series:
    """Finite values `(time, variable)`. No lag window may cross a change of the `(time,)` label `episode`.

    `intervened[t, k]` says that an intervention set variable `k` at row `t`: that cell is a cause, but no outcome.
    `missing[t, k]` says that the cell was not measured, and that `x` holds a filled-in value there.
    """

    x: Floats
    names: tuple[str, ...]
    episode: Indices | None = None
    intervened: Mask | None = None
    missing: Mask | None = None

    @classmethod
    def of(cls, x: Floats, episode: Indices | None = None, intervened: Mask | None = None) -> Self:
        """A series with numbered variables."""
        return cls(x, default_names(x.shape[1]), episode, intervened)

    @property
    def rows(self) -> int:
        return self.x.shape[0]

    @property
    def variables(self) -> int:
        return self.x.shape[1]

    @cached_property
    def spans(self) -> tuple[tuple[int, int], ...]:
        """The `(start, stop)` rows of each episode."""
        cuts = [] if self.episode is None else (np.flatnonzero(self.episode[1:] != self.episode[:-1]) + 1).tolist()
        return tuple(pairwise([0, *cuts, self.rows]))

    @property
    def varying(self) -> Indices:
        """The columns that aren't constant."""
        return np.flatnonzero((self.x != self.x[0]).any(axis=0))

    def windows(self, lags: int) -> Indices:
        """The rows that have `lags` earlier rows in their own episode."""
        return np.concatenate([np.arange(start + lags, stop, dtype=np.int64) for start, stop in self.spans])

    def take(self, rows: slice | Indices) -> Self:
        """These rows, with their labels and masks."""
        return replace(
            self,
            x=self.x[rows],
            episode=None if self.episode is None else self.episode[rows],
            intervened=None if self.intervened is None else self.intervened[rows],
            missing=None if self.missing is None else self.missing[rows],
        )

    def select(self, columns: Indices) -> Self:
        """These variables, in this order."""
        return replace(
            self,
            x=np.ascontiguousarray(self.x[:, columns]),
            names=tuple(self.names[column] for column in columns),
            intervened=None if self.intervened is None else np.ascontiguousarray(self.intervened[:, columns]),
            missing=None if self.missing is None else np.ascontiguousarray(self.missing[:, columns]),
        )

    def longest_stretch(self) -> Self:
        """The longest episode alone."""
        return self.take(slice(*max(self.spans, key=lambda span: span[1] - span[0])))

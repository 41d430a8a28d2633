"""Copies of a real series without its edges. Each column keeps its memory, its tails and its season.

A column is split into its season, an autoregression on its own past, and the shocks that drive that. A copy shuffles
blocks of each column's shocks in an order of its own, runs them through the autoregression, adds the season, and gives
the result the column's own values, rank for rank. Columns then share nothing but the timing of their seasons.
"""

from dataclasses import dataclass
from math import isqrt
from typing import Self

import numpy as np

from controlarm.core.arrays import Floats, Indices
from controlarm.core.errors import InputError
from controlarm.core.series import Series
from controlarm.scenarios.planted.season import season_of

LONGEST_MEMORY = 10  # lags of a column's autoregression
FEWEST_ROWS = 30


@dataclass(frozen=True, eq=False)
class RealNoise:
    """`RealNoise.of(series).copy(rng)` is a series with as many rows, no gaps, and no edge between its columns."""

    names: tuple[str, ...]
    values: Floats  # (time, variable), each column sorted
    seasons: Floats  # (time, variable)
    filters: Floats  # (variable, 1 + lags): 1, then minus each coefficient
    shocks: Floats  # (time, variable), each column with a mean of 0 and a spread of 1
    spreads: Floats  # (variable,): of the shocks, before they were scaled

    @classmethod
    def of(cls, series: Series, steps: Indices | None = None) -> Self:
        """`steps` numbers the rows in time, from 0, so that a season keeps its place across the gaps."""
        lags = int(np.clip(series.rows // len(series.spans) // 20, 1, LONGEST_MEMORY))
        rows = series.windows(lags)
        if len(rows) < FEWEST_ROWS:
            raise InputError(
                f"it has {len(rows)} usable rows, and at least {FEWEST_ROWS} are needed to copy its noise."
            )
        steps = np.arange(series.rows) if steps is None else steps
        scaled = _unit_spread(series.x / np.maximum(np.abs(series.x).max(axis=0), np.finfo(float).tiny))
        seasons = [season_of(column, steps) for column in scaled.T]
        rest = scaled - np.column_stack([season.at(steps) for season in seasons])
        filters = np.array([_autoregression(column, series.spans, lags) for column in rest.T])
        shocks = np.einsum("tlk,kl->tk", rest[rows[:, None] - np.arange(lags + 1)], filters)
        unbroken = np.column_stack([season.at(np.arange(series.rows)) for season in seasons])
        return cls(series.names, np.sort(series.x, axis=0), unbroken, filters, _unit_spread(shocks), shocks.std(axis=0))

    def copy(self, rng: np.random.Generator) -> Series:
        return self.driven_by(self.shuffled_shocks(rng))

    def shuffled_shocks(self, rng: np.random.Generator) -> Floats:
        """Independent columns of shocks, twice as long as the series. The first half lets a column forget its start."""
        count, needed = len(self.shocks), 2 * len(self.values)
        rounds, columns = -(-needed // count), []
        for column in self.shocks.T:
            columns.append(np.concatenate([column[_shuffled_blocks(count, rng)] for _ in range(rounds)])[-needed:])
        return np.column_stack(columns)

    def driven_by(self, shocks: Floats) -> Series:
        """The series that these shocks give, in the units of the real one."""
        from scipy.signal import lfilter  # SciPy's parts are imported late, since every worker would wait for them.

        x = np.empty_like(self.values)
        for k, own in enumerate(self.filters):
            column = lfilter([self.spreads[k]], own, shocks[:, k])[-len(x) :] + self.seasons[:, k]
            x[column.argsort(), k] = self.values[:, k]
        return Series(x, self.names)


def _shuffled_blocks(rows: int, rng: np.random.Generator) -> Indices:
    """Every row once. Within a block, calm and wild spells stay together."""
    block = np.arange(rows) // isqrt(rows)
    return (rng.permutation(block[-1] + 1)[block].argsort(kind="stable") + rng.integers(rows)) % rows


def _unit_spread(x: Floats) -> Floats:
    spread = x.std(axis=0)
    return (x - x.mean(axis=0)) / np.where(spread > 0, spread, 1.0)


def _autoregression(column: Floats, spans: tuple[tuple[int, int], ...], lags: int) -> Floats:
    """The Yule-Walker fit, which is always stable."""
    from scipy.linalg import solve_toeplitz

    apart = np.insert(column, np.repeat([start for start, _ in spans], lags), 0.0)  # No product crosses a gap.
    products = np.array([apart[lag:] @ apart[: len(apart) - lag] for lag in range(lags + 1)])
    products[0] += 1e-9 * len(column)  # A constant column gets a filter too.
    return np.concatenate([[1.0], -solve_toeplitz(products[:-1], products[1:])])

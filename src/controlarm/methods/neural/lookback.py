"""Windows of one fixed length, for a module that forecasts the row after them.

No window crosses an episode. Where it would, the rows before the episode's first count as each variable's mean. So the
module learns from the same rows as a method with `max_lag` lags does, however long its lookback is.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from controlarm.core.arrays import Floats, Indices
from controlarm.core.errors import InputError
from controlarm.core.seeds import generator
from controlarm.core.series import Series
from controlarm.methods.neural.fitting import outcomes
from controlarm.methods.neural.product import Singles
from controlarm.methods.neural.training import seeded
from controlarm.methods.neural.windows import Batch, evenly_spread

BATCH = 64
_NOTED_PADDING = 0.25  # as a share of the windows


class LookbackWindows:
    """The windows before each row that has `max_lag` earlier rows in its episode."""

    def __init__(self, series: Series, lookback: int, max_lag: int) -> None:
        if series.rows <= lookback:
            raise InputError(
                f"lookback is {lookback:,}, but the data has only {series.rows:,} rows, which fill no window with a "
                "row after it. Lower lookback, or give more rows."
            )
        self._series, self._lookback, self._max_lag = series, lookback, max_lag
        self._rows = series.windows(max_lag)
        self._starts = np.array([start for start, _ in series.spans])
        self.mean = series.x.mean(axis=0)
        self._x = np.vstack([series.x, self.mean]).astype(np.float32)

    def batches(self, seed: int) -> Iterator[Batch]:
        """Endless random windows, with the row after each and its weights as `(batch, 1, variable)`."""
        random, counted = generator("windows", seed), outcomes(self._series)
        while True:
            rows = random.choice(self._rows, BATCH)
            weights = counted[rows, None].astype(np.float32)
            yield self._before(rows, self._lookback), self._x[rows, None], weights / np.float32(max(weights.sum(), 1))

    def for_reading(self, length: int) -> Singles:
        """Evenly spread windows of this length."""
        return self._before(evenly_spread(self._rows), length)

    def notes(self) -> tuple[str, ...]:
        notes = []
        if (padded := np.mean(self._rows - self._start_of(self._rows) < self._lookback)) > _NOTED_PADDING:
            notes.append(
                f"{padded:.0%} of the windows of {self._lookback} rows reach back past the start of their episode, "
                "and were filled with each variable's mean."
            )
        if self._lookback < self._max_lag:
            notes.append(f"The module sees no lag beyond its lookback of {self._lookback}, so longer lags score 0.")
        return tuple(notes)

    def _start_of(self, rows: Indices) -> Indices:
        return self._starts[self._starts.searchsorted(rows, "right") - 1]

    def _before(self, rows: Indices, length: int) -> Singles:
        earlier = rows[:, None] + np.arange(-length, 0)
        return self._x[np.where(earlier < self._start_of(rows)[:, None], -1, earlier)]  # The last row is the mean.


@dataclass(frozen=True, eq=False)
class LookbackForecaster:
    """Row `t` predicts row `t + 1`, from the `lookback` rows that end at `t`. Rows before the first count as `mean`."""

    module: nn.Module
    lookback: int
    mean: Floats
    seed: int
    device: torch.device

    def __call__(self, x: Floats) -> Floats:
        padded = np.vstack([np.tile(self.mean, (self.lookback - 1, 1)), x])
        windows = torch.tensor(padded, dtype=torch.float32, device=self.device).unfold(0, self.lookback, 1).mT
        with torch.no_grad(), seeded(self.seed, self.device):
            parts = [self.module(part.clone())[:, -1] for part in windows.tensor_split(1 + len(x) // 256)]
        return torch.cat(parts).cpu().double().numpy()

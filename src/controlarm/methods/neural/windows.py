"""Windows of a series for a sequence model. None crosses an episode."""

from collections.abc import Iterator

import numpy as np

from controlarm.core.arrays import Indices
from controlarm.core.seeds import generator
from controlarm.core.series import Series
from controlarm.methods.neural.fitting import outcomes
from controlarm.methods.neural.product import Singles

_READOUT_WINDOWS = 256

Batch = tuple[Singles, Singles, Singles]  # inputs, targets and weights


def training_length(series: Series, window: int) -> int:
    """`window`, or less if no episode has that many rows to predict."""
    return min(window, max(stop - start for start, stop in series.spans) - 1)


def training_batches(series: Series, window: int, batch: int, seed: int) -> Iterator[Batch]:
    """Endless random inputs, targets and weights, each `(batch, time, variable)`. A batch's weights sum to 1.

    An episode shorter than the window fills its start, and the rest has no weight: a causal model's earlier outputs
    don't see it. Episodes are drawn so that each gets its rows' share of the weight, however short it is.
    """
    length, random = training_length(series, window), generator("windows", seed)
    starts, stops = np.array([span for span in series.spans if span[1] - span[0] > 1]).T
    pairs = stops - starts - 1
    filled = np.minimum(pairs, length)
    shares = np.cumsum(pairs / filled)
    x, counted, offsets = series.x.astype(np.float32), outcomes(series), np.arange(length)
    while True:
        chosen = shares[:-1].searchsorted(random.random(batch) * shares[-1], "right")
        first = starts[chosen] + random.integers(pairs[chosen] - filled[chosen] + 1)
        rows = first[:, None] + np.minimum(offsets, filled[chosen, None] - 1)
        weights = (counted.take(rows + 1, axis=0) & (offsets < filled[chosen, None])[..., None]).astype(np.float32)
        weights /= max(weights.sum(), 1)
        yield x.take(rows, axis=0), x.take(rows + 1, axis=0), weights


def readout_windows(series: Series, window: int, max_lag: int) -> Singles:
    """Evenly spread, unpadded `(batch, time, variable)` windows of at least `max_lag` rows."""
    sizes = np.diff(series.spans).ravel()
    # At half the length of a typical row's episode, short episodes still give many different windows.
    length = max(max_lag, min(window, int(np.median(np.repeat(sizes, sizes))) // 2))
    ends = evenly_spread(series.windows(length))
    return series.x[ends[:, None] + np.arange(-length, 0)].astype(np.float32)


def evenly_spread(rows: Indices) -> Indices:
    """As many of these rows as a graph is read from."""
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), _READOUT_WINDOWS)).astype(np.int64)]


def covering_windows(rows: int, length: int) -> tuple[Indices, Indices]:
    """Overlapping `(batch, time)` rows that cover a series, and for each row the flat place of its forecast.

    Past the first window, every forecast has at least half a window behind it.
    """
    length = min(length, rows)
    starts = np.append(np.arange(0, rows - length, max(1, length // 2)), rows - length)
    wanted = np.arange(rows)
    home = (starts + length).searchsorted(wanted, "right")
    return starts[:, None] + np.arange(length), home * length + wanted - starts[home]

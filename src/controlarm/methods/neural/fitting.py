"""What every network does before and after training: check its input, cut it into windows, and finish its scores."""

import math
from collections.abc import Iterator

import numpy as np

from controlarm.core.arrays import Floats, Indices, Mask, Singles
from controlarm.core.errors import InputError, whole_number
from controlarm.core.kernels import kernel
from controlarm.core.scores import Forecaster, Scores
from controlarm.core.seeds import generator
from controlarm.core.series import Series
from controlarm.core.text import count

# The least shortfall, as a share of variance, that counts as undertraining. Without it, data such as daily returns,
# whose own lags explain next to nothing, would be judged by noise.
_LEAST_SHORTFALL = 0.05

_READOUT_WINDOWS = 256

Batch = tuple[Singles, Singles, Singles]  # inputs, targets and weights


def training_series(x: Floats, max_lag: int, episode: Indices | None, intervened: Mask | None) -> Series:
    """The arguments of a method as a series, refused unless a network can train on them."""
    whole_number("max_lag", max_lag, 1)
    x = np.ascontiguousarray(x, dtype=np.float64)
    if x.ndim != 2 or not x.size:
        raise InputError(f"x has shape {x.shape}; expected (time, variable).")
    if not (fits := np.abs(x) < np.finfo(np.float32).max).all():
        row, column = np.argwhere(~fits)[0]
        raise InputError(f"x[{row}, {column}] is {x[row, column]}, but networks need finite float32 values.")
    for name, given, shape in (("episode", episode, x.shape[:1]), ("intervened", intervened, x.shape)):
        if given is not None and np.shape(given) != shape:
            raise InputError(f"{name} has shape {np.shape(given)}; expected {shape}, to match x.")
    series = Series.of(
        x,
        None if episode is None else np.asarray(episode),
        None if intervened is None else np.asarray(intervened, bool),
    )
    if (rows := len(series.windows(max_lag))) < max_lag + 2:
        raise InputError(
            f"only {count(rows, 'row')} can be predicted from {count(max_lag, 'lag')} within an episode, and a network "
            f"needs {max_lag + 2}. Lower max_lag, or give longer episodes; x is (time, variable)."
        )
    return series


def outcomes(series: Series) -> Mask:
    """The `(time, variable)` cells that count in the loss."""
    return np.ones(series.x.shape, bool) if series.intervened is None else ~series.intervened


def diverged() -> InputError:
    return InputError("training diverged: its values are no longer finite. Standardise x, or lower learning_rate.")


def finish(
    values: Floats, forecaster: Forecaster, series: Series, max_lag: int, *, trained: bool, notes: tuple[str, ...] = ()
) -> Scores:
    """A network's scores, with 0 where the data says nothing, and flagged if training fell short."""
    values, rows = values.copy(), series.windows(max_lag)
    constant = (series.x == series.x[0]).all(axis=0)
    unseen = ~outcomes(series)[rows].any(axis=0) & ~constant
    values[constant] = values[:, constant | unseen] = 0
    notes += tuple(f"column {k} is constant, so its edges score 0." for k in np.flatnonzero(constant))
    notes += tuple(f"column {k} is always intervened on, so edges into it score 0." for k in np.flatnonzero(unseen))
    warning = _undertraining(forecaster, series, rows, max_lag) if trained else ()
    return Scores(values, notes=notes + warning, flags=("undertrained",) if warning else (), forecaster=forecaster)


def _undertraining(forecaster: Forecaster, series: Series, rows: Indices, max_lag: int) -> tuple[str, ...]:
    """A note if the network explains under half of what each variable's own lags do, both as means of R²."""
    predicted = np.concatenate([forecaster(series.x[start:stop]) for start, stop in series.spans])
    if not np.isfinite(predicted).all():
        raise diverged()
    cells, missed, cross = _own_lag_sums(series.x, predicted, outcomes(series), rows, max_lag)
    judged = (cells > max_lag + 1) & (cross[:, 0, 0] > 0)
    if not judged.any():
        return ()
    cells, missed, cross = cells[judged], missed[judged], cross[judged]
    spread, shared = cross[:, 0, 0], cross[:, 1:, :1]
    fitted = (shared * (np.linalg.pinv(cross[:, 1:, 1:], hermitian=True) @ shared)).sum(axis=(1, 2))
    own = np.mean(1 - (1 - fitted / spread) * (cells - 1) / (cells - 1 - max_lag))
    explained = np.mean(1 - missed / spread)
    noise = math.sqrt(2 * max_lag * np.sum(cells**-2.0)) / len(cells)  # the spread of `own` on white noise
    if explained >= own / 2 or own - explained <= max(_LEAST_SHORTFALL, 3 * noise):
        return ()
    return (
        f"The network is undertrained: its R² on its training rows is {explained:.2f}, where each variable's own lags "
        f"reach {own:.2f}. Train it for more steps, or at another learning rate.",
    )


@kernel()
def _own_lag_sums(
    x: Floats, predicted: Floats, counted: Mask, rows: Indices, lags: int
) -> tuple[Floats, Floats, Floats]:
    """For each variable: its counted cells, the squared error, and the centred cross-products of lags 0 to `lags`."""
    variables = x.shape[1]
    cells, missed = np.zeros(variables), np.zeros(variables)
    sums, cross = np.zeros((lags + 1, variables)), np.zeros((lags + 1, lags + 1, variables))
    window = np.empty((lags + 1, variables))
    for t in rows:
        for k in range(variables):
            cells[k] += counted[t, k]
            missed[k] += counted[t, k] * (predicted[t - 1, k] - x[t, k]) ** 2
        for a in range(lags + 1):
            for k in range(variables):
                window[a, k] = counted[t, k] * (x[t - a, k] - x[rows[0], k])
                sums[a, k] += window[a, k]
            for b in range(a + 1):
                for k in range(variables):
                    cross[a, b, k] += window[a, k] * window[b, k]
    centred = np.empty((variables, lags + 1, lags + 1))
    for k in range(variables):
        for a in range(lags + 1):
            for b in range(a + 1):
                centred[k, a, b] = centred[k, b, a] = cross[a, b, k] - sums[a, k] * sums[b, k] / max(cells[k], 1)
    return cells, missed, centred


# Windows of a series for a sequence model. None crosses an episode.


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
